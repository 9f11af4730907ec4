"""What is known of each library: its conventions, which its backend adapts, and its faults."""

from typing import NamedTuple


class Fault(NamedTuple):
    """A departure from the mathematics that no option of the library explains.

    It accounts for the failures of `stage` whose first finding is one of `checks`, and the suite
    must find one of them in a case with all the words of `traits`. `code` shows the fault without
    the oracle: its last line should have the value `right`, and has not.
    """

    stage: str
    checks: str
    traits: str
    text: str
    code: str
    right: object


class Library(NamedTuple):
    title: str
    distribution: str
    module: str
    conventions: str
    faults: tuple[Fault, ...] = ()


_TINY = (
    "The matching can be wrong when all of the costs are below about 1e-14, which the solver in "
    "POT takes for equal. Scaling the bars up avoids it."
)
_SAME = "It shares POT's solver, and so the fault on tiny costs, with GUDHI's forward code."

LIBRARIES = [
    Library(
        "GUDHI",
        "gudhi",
        "gudhi_forward",
        """Its default field is Z/11, so we ask for Z/2. It leaves out a complex's top dimension
        unless `persistence_dim_max` is set. Its alpha values are squared, and its landscapes and
        silhouettes are √2 times ours. These take finite bars and evenly spaced samples, and its DTM
        takes a whole number of neighbours.""",
        (
            Fault(
                "WassersteinLoss",
                "values",
                "tiny",
                _TINY,
                """
                import numpy as np
                from gudhi.wasserstein import wasserstein_distance
                a, b = np.array([[0, 1e-6]]), np.array([[3e-7, 6e-7]])
                round(float(wasserstein_distance(a, b, order=3)) * 1e7, 6)
                """,
                4.0,
            ),
        ),
    ),
    Library(
        "GUDHI's TensorFlow layers",
        "gudhi",
        "gudhi_tensorflow",
        """They compute in float32, by default over Z/11, and give the births of essential bars
        apart from the finite bars. `CubicalLayer` has the T construction.""",
        (
            Fault(
                "Rips",
                "values",
                "",
                """`RipsLayer` leaves out the top dimension of the complex, with no option to keep
                it. If the threshold admits no triangle, the loops are lost, and if it admits no
                edge, so are the components. The unit square at 1.2 has the bar (1, ∞).""",
                """
                import tensorflow as tf
                from gudhi.tensorflow import RipsLayer
                square = tf.constant([[0.0, 0], [0, 1], [1, 1], [1, 0]])
                [(finite, essential)] = RipsLayer([1], maximum_edge_length=1.2)(square)
                essential.numpy().tolist()
                """,
                [[1.0]],
            ),
        ),
    ),
    Library(
        "GUDHI's autodiff",
        "gudhi",
        "gudhi_autodiff",
        """This is `enable_autodiff=True` on PyTorch's tensors. Its Wasserstein distance then takes
        finite bars alone. We raise it to the power `q`, as our loss does.""",
        (
            Fault(
                "PointDTM",
                "finite",
                "on-query",
                """The gradient is NaN when a query lies on all of its nearest data points. The DTM
                has a kink there, at which any slope from −1 to 1 would do.""",
                """
                import torch
                from gudhi.point_cloud.dtm import DistanceToMeasure
                x = torch.tensor([[0.0], [1.0]], requires_grad=True)
                dtm = DistanceToMeasure(1, enable_autodiff=True).fit(x)
                dtm.transform(torch.zeros(1, 1)).backward()
                x.grad.tolist()
                """,
                [[0.0], [0.0]],
            ),
            Fault(
                "WassersteinLoss",
                "finite",
                "",
                "The gradient of $W_2^2$ is NaN between equal diagrams, where it has its minimum.",
                """
                import torch
                from gudhi.wasserstein import wasserstein_distance
                a = torch.tensor([[0.0, 1.0]], requires_grad=True)
                options = dict(order=2, enable_autodiff=True, keep_essential_parts=False)
                (wasserstein_distance(a, a.detach(), **options) ** 2).backward()
                a.grad.tolist()
                """,
                [[0.0, 0.0]],
            ),
            Fault("WassersteinLoss", "values gradient", "tiny", _SAME, "", None),
        ),
    ),
    Library(
        "ripser.py",
        "ripser",
        "with_ripser",
        "It rounds distances to float32.",
    ),
    Library(
        "CubicalRipser",
        "cripser",
        "with_cripser",
        """This is `compute_ph_torch`, with gradients. Its default is the V construction, and an
        essential bar dies at the largest float.""",
        (
            Fault(
                "Cubical",
                "values",
                "thin construction=V",
                """In the V construction, an image with one column falls into pieces. Two equal
                pixels are one component, and so have one essential bar.""",
                """
                import cripser
                import numpy as np
                table = cripser.computePH(np.array([[0.0], [0.0]]))
                int((table[:, 2] > 1e308).sum())
                """,
                1,
            ),
        ),
    ),
    Library(
        "persim",
        "persim",
        "with_persim",
        """It takes finite bars. Its Wasserstein distance is $W_1$ with the Euclidean ground metric.
        The pixels of its images are square, and its `sigma` is a covariance.""",
        (
            Fault(
                "WassersteinLoss",
                "values",
                "",
                """Distances between bars come from scikit-learn's expansion of the square, so half
                of the digits are lost between bars that are close, or far from the origin.""",
                """
                import persim
                float(persim.wasserstein([[1e8, 2e8]], [[1e8, 2e8 + 1]]))
                """,
                1.0,
            ),
        ),
    ),
    Library(
        "torch-topological",
        "torch-topological",
        "with_torch_topological",
        """Its Rips persistence is giotto-ph's, in float32. `CubicalComplex` has the T construction,
        and closes the essential bar at the largest value. That class hands tensors to GUDHI, which
        no longer takes them, so `adapt` turns them into lists and changes nothing else.""",
        (
            Fault(
                "Cubical",
                "values",
                "",
                """`CubicalComplex` flattens the pixels in C order, and GUDHI reads them in Fortran
                order, which scrambles an image that is not square. This one loses (1, 2).""",
                """
                import torch
                from tests.field.with_torch_topological import adapt, nn
                adapt()
                nn.CubicalComplex()(torch.tensor([[0.0, 2, 1], [0, 2, 1]]))[0].diagram.tolist()
                """,
                [[1.0, 2.0], [0.0, 2.0]],
            ),
            Fault(
                "Rips",
                "values gradient finite",
                "translated",
                """Above 25 points, `torch.cdist` expands the square, which cancels far from the
                origin. These 26 points are exactly 1/64 apart, and all their bars are lost.""",
                """
                import torch
                from torch_topological.nn import VietorisRipsComplex
                line = 1000 + torch.arange(26.0)[:, None] / 64
                VietorisRipsComplex(dim=0)(line)[0].diagram[:, 1].unique().tolist()
                """,
                [1 / 64],
            ),
            Fault(
                "WassersteinLoss",
                "values",
                "ground=euclidean",
                """`WassersteinDistance(p=2)` uses `p` for the distance to the diagonal, but the
                maximum norm between two bars.""",
                """
                import torch
                from torch_topological.nn import PersistenceInformation, WassersteinDistance
                a = PersistenceInformation([], torch.tensor([[0.0, 20]]))
                b = PersistenceInformation([], torch.tensor([[3.0, 24]]))
                WassersteinDistance(p=2)([a], [b]).item()
                """,
                5.0,
            ),
            Fault(
                "WassersteinLoss",
                "gradient",
                "ties",
                """Where two bars are as far apart in birth as in death, `torch.cdist` gives each
                end the whole gradient. The two slopes should add up to 1.""",
                """
                import torch
                from torch_topological.nn import PersistenceInformation, WassersteinDistance
                bar = torch.tensor([[1.0, 9.0]], requires_grad=True)
                a, b = (PersistenceInformation([], bars) for bars in (bar, bar.detach() - 1))
                WassersteinDistance()([a], [b]).backward()
                bar.grad.sum().item()
                """,
                1.0,
            ),
            Fault(
                "WassersteinLoss",
                "finite",
                "",
                """The gradient of $W_2^2$ is NaN between equal diagrams, since the class returns
                the root.""",
                """
                import torch
                from torch_topological.nn import PersistenceInformation, WassersteinDistance
                bar = torch.tensor([[0.0, 1.0]], requires_grad=True)
                a, b = (PersistenceInformation([], bars) for bars in (bar, bar.detach()))
                (WassersteinDistance(q=2)([a], [b]) ** 2).backward()
                bar.grad.tolist()
                """,
                [[0.0, 0.0]],
            ),
            Fault("WassersteinLoss", "values", "tiny", _SAME, "", None),
        ),
    ),
]

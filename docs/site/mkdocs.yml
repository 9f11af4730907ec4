# From the checkout: mkdocs build --strict -f docs/site/mkdocs.yml
site_name: pllay_ref
docs_dir: ..
site_dir: ../../build/site
use_directory_urls: false
exclude_docs: |
  /site/
  *.py
hooks: [pages.py]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../..]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 2
            inherited_members: [loops, has, setting, length, count, batch, values, lipschitz, omega]
            merge_init_into_class: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Checking a backend:
      - oracle.md
      - frameworks.md
      - ci.md
      - vectors.md
      - libraries.md
      - conventions.md
  - Testing properties:
      - paper.md
      - mathematics.md
      - theorems.md
  - Experiments:
      - training.md
      - losses.md
      - examples.md
      - sklearn.md
      - inspect.md
      - plots.md
      - complexes.md
      - methods.md
      - comparing.md
      - saving.md
      - experiments.md
      - method-experiments.md
  - Reference:
      - reference.md
      - api/pllay_ref.md
      - api/nn.md
      - api/oracle.md
      - api/strategies.md
      - api/frameworks.md
      - api/sklearn.md
      - api/plot.md
      - api/literal.md
      - api/experiments.md
  - The project:
      - speed.md
      - architecture.md
      - changelog.md

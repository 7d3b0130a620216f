site_name: Stumpwise
strict: true
use_directory_urls: false
theme:
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            inherited_members: true
            show_root_heading: true
            show_source: false
            show_bases: false
            filters: ["!^_"]
nav:
  - index.md
  - Manual:
      - from-scikit-learn.md
      - estimators.md
      - command-line.md
      - algorithms.md
      - explaining.md
      - deploying.md
      - large-data.md
      - cascades.md
  - Guides:
      - guides/spam.md
      - guides/fraud.md
      - guides/diagnosis.md
      - guides/detector.md
      - tutorial.md
  - Reference:
      - reference.md
      - model-file.md
      - benchmarks.md
      - architecture.md

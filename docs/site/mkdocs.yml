# From the repository's root: mkdocs build -f docs/site/mkdocs.yml
# MkDocs refuses a configuration that lies beside the pages, hence this folder.
site_name: clearwood
site_description: Exact, fast, explainable decision trees and random forests
docs_dir: ..
site_dir: ../../build/site
exclude_docs: |
  /site/*
  !/site/style.css
strict: true
use_directory_urls: false # so that the built pages open from disk

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # no web fonts
  palette:
    primary: teal
    accent: teal
  icon:
    logo: material/file-tree
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

extra_css: [site/style.css]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Coming from scikit-learn: coming-from-scikit-learn.md
      - Tables: tables.md
      - Small trees: small-trees.md
      - Explaining: explaining.md
      - The report: report.md
      - Command line: command-line.md
      - Reading files: reading-files.md
      - The model file: model-file.md
      - Deployment: deployment.md
      - Scaling out: scaling-out.md
  - Reference: reference.md
  - Architecture: architecture.md
  - Algorithms: algorithms.md
  - Performance: performance.md

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [filled_docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

site_name: PyTorch on HPC clusters
docs_dir: site_docs

theme:
  name: material
  font: false
  features: [content.code.copy]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Home: index.md
  - Turing (WPI): turing/pytorch.md
  - Noctua 2 (Paderborn): noctua2/pytorch.md
  - HPC-UGent: ugent/pytorch.md
  - SISSA: sissa/pytorch.md
  - Sulis: sulis/pytorch.md

site_name: PyTorch on HPC clusters
docs_dir: site_docs

theme:
  name: material
  font: false
  features: [content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to light mode}

plugins:
  - search
  - guidecheck

markdown_extensions:
  - admonition
  - guidecheck  # Zensical ignores the plugin, and needs this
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
  - A first job, on Larch: larch/first-job.md
  - Grid Engine, on Rowan: rowan/first-job.md
  - Containers, on Tamarack: tamarack/containers.md
  - Two nodes, on Tamarack: tamarack/two-nodes.md

# guidecheck's own manual: mkdocs build --strict -f mkdocs-manual.yml. mkdocs.yml builds the shipped guides.
site_name: guidecheck
docs_dir: docs
site_dir: .guidecheck/manual

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - whole-guide.md
      - connect.md
      - fix.md
      - adopt.md
      - debugging.md
      - pull-requests.md
      - snapshots.md
      - publishing.md
      - status.md
      - nightly.md
      - sign-off.md
  - Reference:
      - running.md
      - sites.md
      - confinement.md
      - unedited.md
      - pages.md
      - sidecar.md
      - formats.md
      - jobs.md
      - schedulers.md
      - pbs.md
      - grid-engine.md
      - lsf.md
      - modules.md
      - containers.md
      - lint.md
      - probes.md
      - checks.md
      - ansible.md
      - expressions.md
      - sweeps.md
      - library.md
      - gpu.md
      - rehearsal.md
      - history.md
      - limits.md
      - speed.md
      - api.md
      - glossary.md
      - changelog.md
  - Development:
      - contributing.md
      - architecture.md

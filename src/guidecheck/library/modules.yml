# Every module that the site lists can be loaded.
- name: Every module loads
  every_module:
    only: "{{ only_modules | default([]) }}"
    skip: "{{ skip_modules | default([]) }}"

# yaml-language-server: $schema=../schemas/checks.json
- name: Every site
  tasks:
    - name: A file in the workspace reads back as written
      shell: |
        head -c 1048576 /dev/urandom | tee sample | cksum > written &&
        cksum < sample | cmp - written

- name: Noctua 2
  sites: [noctua2]
  tasks:
    - name: Scratch can be written
      shell: d=$(mktemp -d -p /scratch/{{ project | quote }}/{{ user | quote }}) && rmdir "$d"

- name: SISSA
  sites: [sissa]
  tasks:
    - name: Scratch is a folder
      file: {path: "/scratch/{{ user }}", is_directory: true}
    - name: Scratch can be written
      shell: d=$(mktemp -d -p /scratch/{{ user | quote }}) && rmdir "$d"

- name: UGent
  sites: [ugent]
  tasks:
    # A bare ~ is the workspace. ~NAME is the account's real home.
    - name: Scratch can be written
      shell: d=$(mktemp -d -p ~{{ user }}/scratch) && rmdir "$d"

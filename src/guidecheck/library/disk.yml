# A file system gives back what a node wrote to it, and is as fast as it was.
- name: The file system is as fast as before
  job:
    script: |
      export LC_ALL=C
      refuse() { echo "$*" >&2; exit 1; }
      mib={{ file_mb | default(128) | int }}
      ((mib > 0)) || refuse "file_mb must be 1 or more."
      own=$(mktemp -d -p {{ folder | default(workspace) | quote }} guidecheck.XXXXXX) || refuse "The folder cannot be written."
      trap 'rm -rf -- "$own"' EXIT
      trap 'exit 1' TERM INT
      timed() {
        local start=$(date +%s%N)
        dd bs=4M status=none "${@:2}" || refuse "$1 failed."
        echo "$1: $((mib * 1048576000 / ($(date +%s%N) - start))) MB/s"
      }
      # Random, so that it cannot be compressed. The timed copy takes it from the node's cache.
      head -c "${mib}M" /dev/urandom >"$own/source" || refuse "The folder has no room."
      sync "$own/source"
      timed Write if="$own/source" of="$own/copy" conv=fsync
      # The copy must come from the file system, and not from that cache.
      dd if="$own/copy" iflag=nocache count=0 status=none
      timed Read if="$own/copy" of=/dev/null
      cmp -s "$own/source" "$own/copy" || refuse "The file does not read back as it was written."
    partition: "{{ partition | default(none) }}"
    nodes: 1
    time: "{{ job_time | default('5m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - name: write_mb_s
      regex: '^Write: (\S+) MB/s'
      min: "{{ min_write_mb_s | default(10) }}"
      drift: "{{ drift | default('50%') }}"
    - name: read_mb_s
      regex: '^Read: (\S+) MB/s'
      min: "{{ min_read_mb_s | default(10) }}"
      drift: "{{ drift | default('50%') }}"

# Every node's clock is close to its time source's, as chrony, ntpd or a command of the site's measures it.
- name: Every node keeps time
  job:
    script: |
      refuse() { echo "$*" >&2; exit 1; }
      {% if time_command | default('') %}
      before=$(date +%s.%N)
      theirs=$({{ time_command }}) || refuse "time_command failed."
      after=$(date +%s.%N)
      [[ $theirs =~ ^[0-9]+(\.[0-9]+)?$ ]] || refuse "time_command did not print the seconds since 1970: $theirs"
      # The other clock was read at some moment between ours. The worse of the two ends counts.
      skew=$(awk -v a="$before" -v b="$after" -v t="$theirs" 'BEGIN { printf "%.6f", (t - a > b - t ? t - a : b - t) }')
      {% else %}
      PATH=$PATH:/usr/sbin
      # The most that the clock can be off is its offset, and the uncertainty of the way to the reference.
      if said=$(chronyc -n -c tracking 2>/dev/null); then
        # 7F7F0101 is chrony's name for the node's own clock.
        skew=$(awk -F, 'NF == 14 && $1 != "7F7F0101" && $14 ~ /^(Normal|Insert|Delete)/ && $5 $11 $12 ~ /^[-+0-9.]+$/ {
          printf "%.6f", ($5 < 0 ? -$5 : $5) + $11 / 2 + $12 }' <<<"$said")
      elif said=$(ntpq -n -c 'rv 0 leap,refid,offset,rootdelay,rootdisp' 2>/dev/null) && [[ $said ]]; then
        skew=$(tr ', ' '\n\n' <<<"$said" | awk -F= '{ v[$1] = $2 } END {
          if (v["leap"] !~ /^(00|01|10)$/ || v["refid"] ~ /^(LOC|127\.)/) exit
          if (v["offset"] "," v["rootdelay"] "," v["rootdisp"] !~ /^[-+]?[0-9.]+,[0-9.]+,[0-9.]+$/) exit
          printf "%.6f", ((v["offset"] < 0 ? -v["offset"] : v["offset"]) + v["rootdelay"] / 2 + v["rootdisp"]) / 1000 }')
      else
        refuse "Neither chrony nor ntpd answers, so the clock cannot be checked. Set time_command."
      fi
      [[ $skew ]] || refuse "The clock is not synchronised with another: $said"
      {% endif %}
      echo "Off by at most $skew s"
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - {name: skew_s, regex: 'Off by at most (\S+) s', max: "{{ max_skew | default(1) }}"}

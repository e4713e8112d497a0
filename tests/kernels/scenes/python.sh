# shellcheck shell=dash
# workloads: hot_python.py
# programs: python3.11
# folders: /usr/lib/python3.11
echo | perfbpf -F 999 -o profile.json -- python3.11 -S /bin/hot_python.py 250

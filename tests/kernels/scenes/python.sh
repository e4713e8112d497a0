# shellcheck shell=dash
# workloads: hot_python.py
# programs: python3.11
# folders: /usr/lib/python3.11
mkfifo /tmp/python.in /tmp/python.out
python3.11 -S /bin/hot_python.py 200 <>/tmp/python.in 1<>/tmp/python.out &
read -r _ </tmp/python.out
open_window profile -F 999 -p $!
echo >/tmp/python.in
read -r _ </tmp/python.out
close_window

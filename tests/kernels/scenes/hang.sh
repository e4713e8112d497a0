# shellcheck shell=dash
# workloads: server client
# Three requests are read before the window, and never answered.
server threads 127.0.0.1 16 >port &
await . port
server=$!
client "$(cat port)" 3 1 'sleep 100000000' >load &
sleep 2
perfbpf -d 0.5 -o profile.json -p $server

# shellcheck shell=dash
# programs: redis-server redis-benchmark
mkdir -p /empty/proc /empty/sys
cp /bin/perfbpf-static /empty/perfbpf
mount -t proc proc /empty/proc
mount -t sysfs sys /empty/sys
perfbpf() {
	exec chroot /empty /perfbpf "$@"
}

redis-server --bind 127.0.0.1 --port 6380 --save '' --ignore-warnings ARM64-COW-BUG >redis.log &
await 'Ready to accept' redis.log
open_window profile -p $! -F 999
redis-benchmark -h 127.0.0.1 -p 6380 -t set -c 8 -n 1000 -q >/dev/null
close_window
cp /empty/profile.json .

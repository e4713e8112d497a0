# shellcheck shell=dash
# workloads: routes
# programs: redis-server
redis-server --bind 127.0.0.1 --save '' --ignore-warnings ARM64-COW-BUG >redis.log &
await 'Ready to accept' redis.log
routes threads 6379 >port &
await . port
open_window profile -p $!
for path in orders fail items/1 items/2 orders; do
	wget -q -O /dev/null "http://127.0.0.1:$(cat port)/$path" 2>/dev/null || true
done
close_window

# shellcheck shell=dash
# programs: setpriv
# The path keeps busybox's own setpriv, which cannot change the user, from running.
as_user() {
	/bin/setpriv --reuid=1000 --regid=1000 --clear-groups \
		--inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon "$@"
}

level=/proc/sys/kernel/perf_event_paranoid
cat $level >level
as_user perfbpf --event cycles -- true 2>stderr || echo $? >refused
echo 2 >$level
as_user perfbpf features --require >features
cat level >$level

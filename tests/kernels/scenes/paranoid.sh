# shellcheck shell=dash
# programs: setpriv
# The path keeps busybox's own setpriv, which cannot change the user, from running.
as_user() {
	/bin/setpriv --reuid=1000 --regid=1000 --clear-groups \
		--inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon "$@"
}

setting=/proc/sys/kernel/perf_event_paranoid
cat $setting >level
as_user perfbpf --event cycles -- true 2>stderr || echo $? >refused
echo 2 >$setting
as_user perfbpf features --require >report
cat level >$setting

# shellcheck shell=dash
# workloads: load_all_oldest load_all_newest perfbpf_oldest perfbpf_newest client server stacks
# test_compilers.py plays this on the host too, so it calls none of the helpers.
for age in oldest newest; do
	load_all_$age >$age.programs
	mkfifo port
	# shellcheck disable=SC2016 # for the inner shell
	perfbpf_$age -F 499 -o $age.json -- sh -ec '
		server loop 127.0.0.1 16 >port &
		read -r port <port
		client "$port" 2 10 "sleep 2000"
		kill $!
		stacks hole 200'
	rm port
done

# shellcheck shell=dash
# workloads: batch stacks waits
# One window for several programs, since perfbpf's start is the dearest part under emulation.
# A heap burst would take 40 ms of the one CPU from them, at a random moment.
perfbpf -F 499 --heap off -o profile.json -- sh -ec '
	batch getppid 12345 spin 100 sleep 300 rusage 0 >batch
	stacks hole 200 &
	stacks kernel 200
	wait
	waits /tmp/data nap 50000 10 1
	waits /tmp/data pipe 20000 5 1
	waits /tmp/data hold 50000 8 3'

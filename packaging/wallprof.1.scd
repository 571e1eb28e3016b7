wallprof(1) "wallprof @VERSION@"

# NAME

wallprof - show where a program's wall-clock time goes

# SYNOPSIS

*wallprof* [_OPTION_...] _TARGET_++
*wallprof record* [_OPTION_...] _TARGET_++
*wallprof report* [_FILE_] [*--view* _VIEW_] [_FILTER_...]++
*wallprof export* [_FILE_] *--format* _FORMAT_ [*-o* _OUT_] [_FILTER_...]++
*wallprof diff* _BEFORE_ _AFTER_ [_OPTION_...] [_FILTER_...]++
*wallprof stacks* *-p* _PID_ [_OPTION_...]++
*wallprof top* [_OPTION_...] _TARGET_ | _FILE_++
*wallprof watch* [_OPTION_...] _TARGET_++
*wallprof count* [_OPTION_...] _PROBE_... _TARGET_++
*wallprof doctor* [*-p* _PID_]

# DESCRIPTION

wallprof samples every thread, running or blocked, and says where the time went:
what the program waited on, from which line, and who held it up. It works on
unmodified, stripped binaries, without frame pointers, eBPF or root.

Results go to standard output, and messages to standard error. _FILE_ is
_wallprof.data_ unless given, and - is standard input or output. A _DURATION_ is
seconds, or a number with ms, s, m, h or d. Views, formats and kinds take any
letter case. Every command takes *-h*, *--help* and *-V*,
*--version*.

# TARGETS

Existing and new child processes are included.

*-p*, *--pid* _PID_[,_PID_...]
	Attach to these processes. Spaces may separate them too.

*-n*, *--name* _NAME_
	Attach to every process with this name.

*--cgroup* _PATH_
	Take whatever is in this cgroup or below it, now or later. _PATH_ is its
	folder, or as _/proc/PID/cgroup_ gives it.

*--unit* _UNIT_
	The same for a systemd unit.

*--container* _ID_
	The same for a container of Docker, containerd, Podman or Kubernetes, by the
	start of its ID, or for a pod by its UID.

*--follow*
	With *-n*, wait for the program and pick up its restarts. With the three
	above, wait for a cgroup that does not exist yet.

*-a*, *--all*
	Take the whole system, kernel threads included. No thread is stopped unless
	*--stop* says so. With a command, sample for as long as that runs.

*--* _COMMAND_ [_ARG_...]
	Launch the command. It keeps its standard streams and is never killed.
	With *-d*, the recording goes on while its daemons live.

*--no-children*
	Leave out child processes.

# COMMANDS

## wallprof record

Write a recording. Ctrl-C or SIGTERM ends it whole, and SIGUSR1 pauses and
resumes it. SIGUSR2 is ignored.

Without the word *record*, also print a report. That form takes the options of
*report* and the *FILTERS*, but *--pid* and *--event* say what to record. Where the
current folder cannot be written, it records into a new one in *TMPDIR*.

*--report-to* _FILE_
	Without the word *record*: print the report here, apart from the command's
	own output.

*-o*, *--output* _FILE_
	Record the run here. An existing file becomes _FILE_.old. With -, the
	report and a command's output go to standard error.

*-F*, *--frequency* _HZ_
	Samples of each thread per second (99).

*--max-cpu* _PERCENT_
	Sample less often rather than use more of one CPU than this, from 0.1 to 100.
	The default is 10, or no limit if *-F* is given.

*--no-wakers*
	Do not find out who ends the waits that have no holder. That takes a tracepoint,
	which slows every wake-up on the machine a little.

*-d*, *--duration* _DURATION_
	Record for this long, instead of until Ctrl-C or the target's exit.

*-e*, *--event* _EVENT_[,_EVENT_...]
	Also count these *EVENTS*, with their stacks. May be repeated.

*--stop* auto|always|never
	When to stop a thread with ptrace. *auto*, the default, does so only if
	nothing else gives its stack. *never* makes no ptrace call. *always* stops on
	every tick, which can restart a call's timeout or cut a large transfer short.

*--no-perf*
	Do not use perf events. Running threads are then stopped for their stacks.

*--risk-freeze*
	Read /proc/PID/syscall although the target is, or may be, under a CPU quota
	on Linux 6.12 to 6.17, where that can freeze it for good. Linux 6.12.57 and
	6.18 are fixed. Use it only on a kernel that you know to have the fix.

*--args*
	Keep each process's command line, so that a build names its slow file.
	Arguments may hold secrets, which then go into the recording and its reports.

*--no-runtimes*
	Do not read interpreted frames, waiting tasks or PostgreSQL's own data.

*--debuginfod*
	Fetch missing debug info from the servers in *DEBUGINFOD_URLS*.

## wallprof report

Say where a recording's time went.

*--view* _VIEW_
	One of the *VIEWS* below.

*--json*
	Write the view as JSON.

*--min-percent* _PERCENT_
	Leave out smaller rows (0.5).

*--kernel*
	In *tree*, *callers* and *flat*, follow stacks into the kernel.

*--source-dir* _DIR_
	Look for moved sources here, and show them even if the program's user may
	not read them. May be repeated.

## wallprof export

Convert a recording for another viewer. An export holds all wall time, idle
included, unless a filter says otherwise.

*--format* _FORMAT_
	One of the *FORMATS* below.

*-o*, *--output* _OUT_
	Write here instead of to standard output.

## wallprof diff

Say which functions and waits grew or shrank between two recordings.

*--fail-above* _PERCENT_
	Exit with 1 if a function, a wait or the total grew by more than this share
	of its threads' time, and noise cannot explain it.

*--measure* total|rate
	Compare seconds, or seconds per second recorded. The default is *total* if
	both are commands that ran to their end, and *rate* otherwise.

*--format* text|json|html
	What to write. *html* has a differential flame graph. *--json* is short for
	*--format json*.

*-o*, *--output* _OUT_
	Write here instead of to standard output.

## wallprof stacks

Show what every thread is doing now: its stack, what it waits for, who holds
that, and any deadlock. It takes any target but a command, and *--stop*,
*--no-perf*, *--risk-freeze*, *--args*, *--no-runtimes* and *--debuginfod* as *record* does.

*--json*
	Print JSON.

*--idle* show|hide
	Whether to show in full the threads that only wait for work.

*--rules* _FILE_, *--native*
	As among the filters.

## wallprof top

Watch a target live, or browse a recording. It takes the options of *record*,
but writes a file only with *-o*. The key *?* lists the keys. Without a terminal
it prints a summary each second. It takes the *FILTERS* but *--event*; *--pid*,
*--from* and *--to* filter only a recording.

*--window* _DURATION_
	Show this much of the past, in whole seconds up to 1h (10s).

## wallprof watch

Record for as long as the target runs, and keep the latest part in a folder that
*report*, *export*, *diff* and *top* read as one recording. A stall, a deadlock or
SIGUSR2 saves the time around it there, as _stall-TIME.data_, _deadlock-TIME.data_
or _signal-TIME.data_. It takes *--rules*, *--native* and the options of *record* but
*-o*. The default of *--max-cpu* is 2.

*--dir* _DIR_
	Where the files go (_wallprof-watch_). A new watch carries on there.

*--keep* _DURATION_
	Keep this much of the past (1h). Saved files do not expire.

*--max-size* _SIZE_
	Delete the oldest files rather than use more disk: bytes, or a number with K,
	M or G (500M). Saved files get up to half.

*--stall* _DURATION_
	Save the time around each stall that is longer (1s).

*--exec* _COMMAND_
	Run this shell command for each saved file. The path is its $1, and is added
	at the end unless the command mentions that.

*--push* _URL_
	Send a profile to this Pyroscope server every 10 s. It needs libcurl.

*--label* _KEY_=_VALUE_
	Add this label to what is pushed. May be repeated. The keys *service_name* and
	*host* replace the defaults.

## wallprof count

Count calls exactly, in all threads and children of *-p*, *-n*, *-a* or a command. It needs root.
_PROBE_ is *kernel:*_FUNCTION_, *user:*_FUNCTION_, *user:*_PATH_:_FUNCTION_,
*syscall:*_NAME_ or *tracepoint:*_GROUP_:_NAME_, in which \* matches any text.

*-d*, *--duration* _DURATION_
	End after this long, instead of at Ctrl-C or the target's exit.

*--interval* _DURATION_
	Also print the rates this often.

*--callers*
	Also say who made the calls.

*--json*
	Print JSON.

## wallprof doctor

Show what works here, what is lost without the rest, and how to fix it. It
changes nothing.

*-p*, *--pid* _PID_
	Check this process, without stopping it.

# VIEWS

*summary*
	What holds it up, and where it waits and computes, on one screen. The default.

*waits*
	Every wait, with its stack and holder.

*causes*
	Each wait charged to the end of its chain. For a command, they add up to the
	elapsed time.

*stalls*
	The longest single waits and turns of an event loop, and when they were.

*tasks*
	Where goroutines and asyncio's tasks wait, by stack.

*tree*
	Top-down: each function with all that it calls.

*callers*
	Bottom-up: where time is spent, and who calls that.

*flat*
	Each function's self and total time.

*threads*, *processes*
	The running, runnable and blocked time of each.

*modules*
	Each program's and library's time.

*kernel*
	What the kernel ran or waited in, and for which call.

*lines*
	Source code, with each line's time.

*loops*
	Each loop's time, with its callees and waits.

# FORMATS

*folded*
	One line per stack, in microseconds, for flamegraph.pl.

*pprof*
	For go tool pprof.

*speedscope*
	Each thread's stacks in time order.

*trace*
	A timeline of stacks and states, for Perfetto.

*callgrind*
	Time by line and call, for KCachegrind.

*dot*
	The call graph, for Graphviz.

*html*
	One page to explore in a browser, offline.

# EVENTS

*page-faults*, *minor-faults*, *major-faults*
	On any machine.

*context-switches*, *cpu-migrations*
	These need root, CAP\_PERFMON or kernel.perf\_event\_paranoid below 2.

*cycles*, *instructions*, *cache-references*, *cache-misses*, *branches*, *branch-misses*
	These need hardware counters, which most virtual machines lack.

# FILTERS

*report*, *export*, *diff* and *top* keep what passes all of the filters given, and
shares are then of what is kept.

*--state* running|runnable|blocked
	Only time in this state.

*--pid* _PID_[,_PID_...]
	Only these processes.

*--thread* _TID_|_NAME_
	Only these threads. \* and ? match in a name.

*--module* _MODULE_
	Only stacks that pass through this program or library.

*--focus* _REGEX_, *--ignore* _REGEX_
	Only stacks with, or without, a user or kernel function that matches. If none
	does, *--focus* is tried in any letter case, and as a name that is pasted as
	shown, such as gzip+0x4290.

*--kind* _KIND_[,_KIND_...]
	Only these kinds of wait: disk, page-fault, network, pipe, lock, condition,
	child, sleep, poll, terminal, stopped or other. Or computing.

*--resource* _REGEX_
	Only waits for a lock, file or address that matches.

*--lines* _FILE_:_FROM_-_TO_
	Only stacks that pass through these source lines.

*--from* _TIME_, *--to* _TIME_
	Only this part of the recording. _TIME_ is a _DURATION_ since its start, or a
	local time of day such as 14:02:11.5 or '2026-03-01 14:02'.

*--longer-than* _DURATION_
	Only the time in single waits, and turns of an event loop, that are longer.

*--idle* show|hide
	Rank waits for work with the rest, or leave them out.

*--native*
	Also show an interpreter's own C functions. JSON and the exports other than
	*html* always have them.

*--rules* _FILE_
	Your own rules on which waits count, one on each line: *idle*, *background* or
	*active*, then *function* or *thread*, then a name that may begin or end with \*.

*--event* _EVENT_
	Weigh by an event that *-e* recorded, in place of time.

# EXIT STATUS

0 on success, 1 for a failure or a *diff* past its limit, and 2 for wrong usage.
With a launched command it is the command's: 128+N after signal N, 127 if it was
not found, and 126 if it could not be run.

# ENVIRONMENT

*NO_COLOR*
	If not empty, no colour is used, even on a terminal.

*COLUMNS*
	The width to which lines are cut, in place of the terminal's.

*WALLPROF_PUSH_TOKEN*, *WALLPROF_PUSH_USER*, *WALLPROF_PUSH_PASSWORD*, *WALLPROF_PUSH_TENANT*
	For *--push*: a bearer token, or a user and a password; and the tenant. With
	\_FILE after its name, each gives a file that holds the value.

*WALLPROF_PUSH_CA_FILE*
	For *--push*: the certificates to trust, in place of the system's.

*DEBUGINFOD_URLS*
	The servers that *--debuginfod* asks.

*TMPDIR*
	Where *top* keeps a launched command's output. Also where the samples of a
	long recording are kept while it is open, by default in /var/tmp.

# EXAMPLES

Find out why a server is slow, then look further in the same recording:

```
wallprof -n redis-server -d 10
wallprof report --view callers --focus fdatasync
wallprof export --format html -o profile.html
```

See what a hung process waits for:

```
wallprof stacks -p 7052
```

Count a server's syncs, second by second:

```
sudo wallprof count syscall:fdatasync -n postgres --interval 1
```

Fail a check if a job has become 5% slower:

```
wallprof record -o after.data -- ./job
wallprof diff before.data after.data --fail-above 5
```

# SEE ALSO

*perf*(1), *strace*(1), *ptrace*(2), *perf_event_open*(2)

The full manual starts at README.md, in _/usr/share/doc/wallprof_ or
_/usr/local/share/doc/wallprof_.

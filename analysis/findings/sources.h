/* Each kind of evidence adds its findings to the list. findings.c decides the order. */
#pragma once

#include "analysis/findings/findings.h"

#define MOST_OF_A_THREAD 0.5

/* Does nothing once the list is full. */
void findings_add(Findings *findings, Finding finding);

/* The mean number of threads that so much time stands for. */
double findings_threads_in(const Findings *findings, uint64_t ns);

/* The one with the most active time. */
const ThreadTotal *findings_busiest_thread(const Findings *findings);

/* Whether a cause is large enough, and its threads busy enough, to be holding anything up. */
bool cause_holds_up(const Findings *findings, const RootCause *cause);

/* Whether the group's threads, which spent `own_ns` in it, stayed there throughout without running. */
bool group_never_woke(const Findings *findings, const Group *group, uint64_t own_ns);

/* One finding; or two, for a lock and what its holder does. Nothing if the list has said it already. */
void findings_add_cause(Findings *findings, const RootCause *cause);

/* The processes that wait, one for the next, for that cause. */
void findings_add_chain(Findings *findings, const RootCause *cause);

/* If the cause is a job in libuv's pool, and that is full. */
void findings_add_libuv_pool(Findings *findings, const RootCause *cause);

/* The largest backlog of a type, summed over processes where they do not share it. It is zeroed if there is
 * none, or if it is too small to matter. */
Backlog findings_backlog(const Findings *findings, BacklogType type);

/* Adds that, unless the list has it already. */
void findings_add_backlog(Findings *findings, BacklogType type);
void findings_add_this_backlog(Findings *findings, Backlog backlog);

/* Those of the busiest server that has any. It points into `backlogs`. */
SlowRequests slow_requests_of(const GArray *backlogs);

/* Whether so many of the process's threads could have most of those in hand. */
bool findings_fit_slow_requests(const Findings *findings, const Process *process, double threads);

/* Adds them if they are its parent's: an event loop that awaits a child shows nothing else. */
void findings_add_requests_of_parent(Findings *findings, const Process *child);

/* Adds them if no thread works on them, after the tasks whose number fits. */
void findings_add_unattended_requests(Findings *findings);

/* Of TaskGroup: the few that are held up or leak, the most important first. `poll` is the first cause
 * among threads if that is a poll, else NULL. */
GArray *findings_held_tasks(const Findings *findings, const Row *poll);
void findings_add_tasks(Findings *findings, const GArray *held);

/* A large group of which nothing tells idle from stuck. It is zeroed if there is none. */
TaskGroup findings_parked_tasks(const Findings *findings);

/* Parked threads, if they may be all there is; or, if the list is empty, that nothing holds it up. */
void findings_add_rest(Findings *findings);

/* The commands. Each takes the arguments after its name, with "wallprof NAME" as argv[0], and returns the
 * exit status. */
#pragma once

int command_profile(int argc, char **argv); /* `wallprof TARGET` */
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_export(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_stacks(int argc, char **argv);
int command_top(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_count(int argc, char **argv);
int command_doctor(int argc, char **argv);

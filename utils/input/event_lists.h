/* The events that a command line names, in its arguments and its files. */
#ifndef PMUMAP_UTILS_INPUT_EVENT_LISTS_H
#define PMUMAP_UTILS_INPUT_EVENT_LISTS_H

#include "utils/command.h"
#include "utils/input/tokens.h"

#define LIST_OPTIONS (1U << OPTION_FILE | 1U << OPTION_EVENTS)
#define HELP_FILE "  -f, --file FILE  read the events from FILE, or from standard input for -\n"

/* Visits each known name and reports the others. Returns the worst status. */
enum status event_lists_visit(const struct invocation *invocation, event_list_callback *visit,
                              void *context);

/* Reports an event of another processor, unless a prefix shows that this was meant. */
bool stray_report(const struct target *target, const struct item *item, const struct tokens *words);

/* An event_list_callback that adds the item to a `struct selection`, unless it is there. */
enum status selection_add(struct item *item, const struct tokens *words, void *selection);

#endif

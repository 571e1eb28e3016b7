#include "cli/top/watch.h"

#include "cli/common/show.h"
#include "cli/top/keys.h"
#include "cli/top/screen.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    POLL_SIGNALS,
    POLL_NEWS,
    POLL_KEYS,
    POLL_COUNT,
};

enum {
    BACKGROUND_POLL_MS = 250 /* no signal tells a running job that it is in the foreground again */
};

void watch_await_command(Watch *watch, int timeout_ms)
{
    if (watch->browser->command && launch_wait(watch->launch, timeout_ms, &watch->command_status))
        watch->browser->command = NULL;
}

static void handle_signal(Watch *watch)
{
    SignalMeaning meaning = signals_read(watch->control->signals);
    if (signals_ask_to_end(meaning, watch->browser->command)) {
        watch->ended_by = meaning;
        watch->browser->mode = MODE_DONE;
        return;
    }
    if (meaning == SIGNAL_SUSPEND && watch->terminal)
        terminal_leave(watch->terminal);
    control_obey(watch->control, meaning);
}

static char *ending_text(const Watch *watch, SamplerEnd end)
{
    if (watch->launch && !watch->browser->command)
        return g_strdup_printf("The command has exited with status %d. This is how it ended.",
                               watch->command_status);
    return g_strdup(end == SAMPLER_TARGET_EXITED ? "The target has exited. This is how it ended."
                    : end == SAMPLER_SINK_FAILED ? "Sampling has ended: the recording cannot be written."
                                                 : "Sampling has ended: the time is up.");
}

static void print_summary(const Watch *watch)
{
    Browser *browser = watch->browser;
    if (!browser_has_time(browser))
        return;
    Page page = show_page();
    summary_print(&page, browser->query, &(ViewOptions){watch->copy_path, .min_share = DEFAULT_MIN_SHARE});
    page_blank(&page);
    if (fflush(stdout) != 0)
        browser->mode = MODE_DONE;
}

static void take_news(Watch *watch)
{
    Browser *browser = watch->browser;
    SamplerEnd end;
    if (live_has_ended(watch->live, &end)) {
        watch_await_command(watch, 0);
        g_free(browser->ending);
        browser->ending = ending_text(watch, end);
    }
    SegmentRing *window = browser_is_held(browser) ? NULL : live_take_window(watch->live);
    if (window)
        browser_show_window(browser, window);
    if (window && !watch->terminal)
        print_summary(watch);
    if (browser->ending && !watch->terminal)
        browser->mode = MODE_DONE;
}

static void read_keys(Browser *browser)
{
    for (KeyCode key; browser->mode != MODE_DONE && (key = terminal_read_key());) {
        browser_listing(browser, terminal_width(), terminal_has_unicode());
        keys_press(browser, key);
    }
}

static void wait_and_act(Watch *watch, bool is_shown)
{
    struct pollfd polls[POLL_COUNT] = {
        [POLL_SIGNALS] = {watch->control->signals, .events = POLLIN},
        [POLL_NEWS] = {watch->live ? live_news(watch->live) : -1, .events = POLLIN},
        [POLL_KEYS] = {is_shown ? terminal_input(watch->terminal) : -1, .events = POLLIN},
    };
    poll(polls, POLL_COUNT, watch->terminal && !is_shown ? BACKGROUND_POLL_MS : -1);
    if (polls[POLL_NEWS].revents)
        eventfd_read(polls[POLL_NEWS].fd, &(eventfd_t){0});
    if (polls[POLL_SIGNALS].revents) {
        handle_signal(watch);
    } else if (polls[POLL_KEYS].revents & ~POLLIN) {
        watch->ended_by = SIGNAL_FINISH;
        watch->browser->mode = MODE_DONE;
    } else if (polls[POLL_KEYS].revents) {
        read_keys(watch->browser);
    }
}

void watch_run(Watch *watch)
{
    while (watch->browser->mode != MODE_DONE) {
        bool is_shown = watch->terminal && terminal_claim(watch->terminal);
        if (is_shown)
            screen_draw(watch->terminal, watch->browser);
        wait_and_act(watch, is_shown);
        if (watch->live)
            take_news(watch);
    }
}

#include "cli/top/top_loop.h"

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

void top_loop_await_command(TopLoop *loop, int timeout_ms)
{
    if (loop->browser->command && launch_wait(loop->launch, timeout_ms, &loop->command_status))
        loop->browser->command = NULL;
}

static void handle_signal(TopLoop *loop)
{
    SignalMeaning meaning = signals_read(loop->control->signals);
    if (signals_ask_to_end(meaning, loop->browser->command)) {
        loop->ended_by = meaning;
        loop->browser->mode = MODE_DONE;
        return;
    }
    if (meaning == SIGNAL_SUSPEND && loop->terminal)
        terminal_leave(loop->terminal);
    control_obey(loop->control, meaning);
}

static char *ending_text(const TopLoop *loop, SamplerEnd end)
{
    if (loop->launch && !loop->browser->command)
        return g_strdup_printf("The command has exited with status %d. This is how it ended.",
                               loop->command_status);
    return g_strdup(end == SAMPLER_TARGET_EXITED ? "The target has exited. This is how it ended."
                    : end == SAMPLER_SINK_FAILED ? "Sampling has ended: the recording cannot be written."
                                                 : "Sampling has ended: the time is up.");
}

static void print_summary(const TopLoop *loop)
{
    Browser *browser = loop->browser;
    if (!browser_has_time(browser))
        return;
    Page page = show_page();
    summary_print(&page, browser->query, &(ViewOptions){loop->copy_path, .min_share = DEFAULT_MIN_SHARE});
    page_blank(&page);
    if (fflush(stdout) != 0)
        browser->mode = MODE_DONE;
}

static void take_news(TopLoop *loop)
{
    Browser *browser = loop->browser;
    SamplerEnd end;
    if (live_has_ended(loop->live, &end)) {
        top_loop_await_command(loop, 0);
        g_free(browser->ending);
        browser->ending = ending_text(loop, end);
    }
    SegmentRing *window = browser_is_held(browser) ? NULL : live_take_window(loop->live);
    if (window)
        browser_show_window(browser, window);
    if (window && !loop->terminal)
        print_summary(loop);
    if (browser->ending && !loop->terminal)
        browser->mode = MODE_DONE;
}

static void read_keys(Browser *browser)
{
    for (KeyCode key; browser->mode != MODE_DONE && (key = terminal_read_key());) {
        browser_listing(browser, terminal_width(), terminal_has_unicode());
        keys_press(browser, key);
    }
}

static void wait_and_act(TopLoop *loop, bool is_shown)
{
    struct pollfd polls[POLL_COUNT] = {
        [POLL_SIGNALS] = {loop->control->signals, .events = POLLIN},
        [POLL_NEWS] = {loop->live ? live_news(loop->live) : -1, .events = POLLIN},
        [POLL_KEYS] = {is_shown ? terminal_input(loop->terminal) : -1, .events = POLLIN},
    };
    poll(polls, POLL_COUNT, loop->terminal && !is_shown ? BACKGROUND_POLL_MS : -1);
    if (polls[POLL_NEWS].revents)
        eventfd_read(polls[POLL_NEWS].fd, &(eventfd_t){0});
    if (polls[POLL_SIGNALS].revents) {
        handle_signal(loop);
    } else if (polls[POLL_KEYS].revents & ~POLLIN) {
        loop->ended_by = SIGNAL_FINISH;
        loop->browser->mode = MODE_DONE;
    } else if (polls[POLL_KEYS].revents) {
        read_keys(loop->browser);
    }
}

void top_loop_run(TopLoop *loop)
{
    while (loop->browser->mode != MODE_DONE) {
        bool is_shown = loop->terminal && terminal_claim(loop->terminal);
        if (is_shown)
            screen_draw(loop->terminal, loop->browser);
        wait_and_act(loop, is_shown);
        if (loop->live)
            take_news(loop);
    }
}

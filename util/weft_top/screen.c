#include "screen.h"

#include <curses.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "asking.h"
#include "tables.h"
#include "util/macros.h"

/* The second round comes after at most so many seconds, since the first has no rates. */
#define FIRST_DELAY 0.5

struct screen {
	json_t *document;
	struct page page;
	bool shows_peers;
	long top; /* the first line of the page that is shown */
};

static long rows(void)
{
	return weft_max(LINES - 1, 1);
}

static void lay_out(struct screen *screen)
{
	page_free(&screen->page);
	screen->page = page_open((size_t)COLS);
	if (screen->shows_peers)
		tables_of_peers(&screen->page, screen->document);
	else
		tables_of_processes(&screen->page, screen->document);
}

static void draw_line(int row, enum style style, const char *text)
{
	const attr_t attributes[] = { [STYLE_PLAIN] = A_NORMAL,
				      [STYLE_TITLE] = A_BOLD,
				      [STYLE_HEADING] = A_REVERSE,
				      [STYLE_WAIT] = COLOR_PAIR(STYLE_WAIT),
				      [STYLE_FAULT] = COLOR_PAIR(STYLE_FAULT) | A_BOLD };

	attrset(attributes[style]);
	mvaddnstr(row, 0, say("%-*s", (int)weft_min(COLS, PAGE_WIDTH_MAX), text).text, COLS);
}

static void draw(struct screen *screen)
{
	const struct line *lines = screen->page.lines;
	time_t taken = (time_t)number_of(screen->document, "time");
	long count = (long)screen->page.count, end;
	char clock[16] = "";

	screen->top = weft_max(weft_min(screen->top, count - rows()), 0);
	end = weft_min(screen->top + rows(), count);
	erase();
	for (long i = screen->top; i < end; i++)
		draw_line((int)(i - screen->top), lines[i].style, lines[i].text);
	strftime(clock, sizeof(clock), "%T", localtime(&taken));
	draw_line((int)rows(), STYLE_HEADING,
		  say("%s  lines %ld-%ld of %ld  q: quit  p: %s  arrows: scroll", clock,
		      screen->top + 1, end, count, screen->shows_peers ? "processes" : "peers")
			  .text);
	refresh();
}

static void take_key(struct screen *screen, int key)
{
	if (key == KEY_UP || key == 'k')
		screen->top--;
	else if (key == KEY_DOWN || key == 'j')
		screen->top++;
	else if (key == KEY_PPAGE || key == 'b')
		screen->top -= rows();
	else if (key == KEY_NPAGE || key == ' ')
		screen->top += rows();
	else if (key == KEY_HOME || key == 'g' || key == 'p')
		screen->top = 0;
	else if (key == KEY_END || key == 'G')
		screen->top = (long)screen->page.count;
	screen->shows_peers ^= key == 'p';
	if (key == 'p' || key == KEY_RESIZE)
		lay_out(screen);
}

static bool has_lost_terminal(void)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, 0) > 0;
}

/* Shows the document for so many seconds. Returns false if the user quits. */
static bool show(struct screen *screen, double time)
{
	double until = seconds_now() + time;

	lay_out(screen);
	do {
		int key;

		draw(screen);
		timeout((int)(time * 1000) + 1);
		key = getch();
		if (key == 'q' || has_lost_terminal())
			return false;
		take_key(screen, key);
	} while ((time = until - seconds_now()) > 0);
	return true;
}

/* A terminal that cannot place its cursor, such as "dumb", gets a plain table instead. */
static SCREEN *open_terminal(void)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (terminal && !tigetstr("cup")) {
		endwin();
		delscreen(terminal);
		return NULL;
	}
	return terminal;
}

bool screen_run(struct rounds *rounds, double delay)
{
	struct screen screen = { .shows_peers = rounds->pid_count };
	SCREEN *terminal = open_terminal();
	bool goes_on = true;

	if (!terminal)
		return false;
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	if (has_colors() && start_color() == OK && use_default_colors() == OK) {
		init_pair(STYLE_WAIT, COLOR_YELLOW, -1);
		init_pair(STYLE_FAULT, COLOR_RED, -1);
	}
	for (bool is_first = true; goes_on; is_first = false) {
		screen.document = rounds_next(rounds);
		goes_on = show(&screen, is_first ? weft_min(delay, FIRST_DELAY) : delay);
		json_decref(screen.document);
	}
	page_free(&screen.page);
	endwin();
	delscreen(terminal);
	return true;
}

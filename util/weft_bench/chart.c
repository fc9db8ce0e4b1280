/* The results as SVG: a panel for each figure, with curves for a long sweep and bars otherwise. */
#include <math.h>

#include "results.h"

enum {
	WIDTH = 760,
	MARGIN = 16,
	LINE = 18,
	PLOT_LEFT = 110,
	PLOT_WIDTH = 560,
	CURVE_HEIGHT = 200,
	BAR = 13,
	MOST_BAR_ROWS = 5,
	MOST_STEP_LABELS = 9,
};

/* Okabe and Ito's palette, which colour-blind readers can tell apart. */
static const char *const colours[MAX_RIVALS] = { "#0072b2", "#d55e00", "#009e73", "#999999",
						 "#cc79a7", "#e69f00", "#56b4e9", "#000000" };

struct canvas {
	const struct results *results;
	FILE *file; /* NULL while only the height is being found */
	double y;
};

struct panel {
	const struct row *rows;
	size_t count;
	double low, high; /* powers of ten that enclose the medians */
};

#define DRAW(canvas, ...) ((void)((canvas)->file && fprintf((canvas)->file, __VA_ARGS__)))

static void draw_text(struct canvas *canvas, double x, double y, const char *anchor,
		      const char *text)
{
	DRAW(canvas, "<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y, anchor);
	for (; *text; text++) {
		if (*text == '<' || *text == '>' || *text == '&')
			DRAW(canvas, "&#%d;", *text);
		else
			DRAW(canvas, "%c", *text);
	}
	DRAW(canvas, "</text>\n");
}

static void draw_bar(struct canvas *canvas, double x, double length, size_t rival, const char *text)
{
	DRAW(canvas, "<rect x='%.1f' y='%.1f' width='%.1f' height='%d' fill='%s'/>\n", x, canvas->y,
	     length, BAR - 2, colours[rival]);
	draw_text(canvas, x + length + 4, canvas->y + BAR - 3, "start", text);
	canvas->y += BAR;
}

static bool has_value(const struct cell *cell)
{
	return cell->outcome == OUTCOME_MEASURED && cell->median > 0;
}

/* Each row has its own linear scale, from zero. */
static void draw_bar_row(struct canvas *canvas, const struct row *row)
{
	size_t rivals = canvas->results->options->rival_count;
	char text[TEXT_SIZE];
	double most = 0;

	for (size_t i = 0; i < rivals; i++)
		if (has_value(&row->cells[i]))
			most = fmax(most, row->cells[i].median);
	draw_text(canvas, PLOT_LEFT - 8, canvas->y + BAR - 3, "end", row->step_text);
	for (size_t i = 0; i < rivals; i++) {
		const struct cell *cell = &row->cells[i];

		if (cell->outcome == OUTCOME_NONE || !results_show_rival(canvas->results, i))
			continue;
		draw_bar(canvas, PLOT_LEFT,
			 has_value(cell) ? fmax(1, PLOT_WIDTH * cell->median / most) : 1, i,
			 cell_failed(cell) ? outcome_names[cell->outcome]
					   : format_value(cell->median, text));
	}
	canvas->y += BAR / 2.0;
}

static double curve_x(const struct panel *panel, size_t row)
{
	double first = log((double)panel->rows[0].step);

	return PLOT_LEFT + PLOT_WIDTH * (log((double)panel->rows[row].step) - first) /
				   (log((double)panel->rows[panel->count - 1].step) - first);
}

static double curve_y(const struct canvas *canvas, const struct panel *panel, double exponent)
{
	return canvas->y + CURVE_HEIGHT * (panel->high - exponent) / (panel->high - panel->low);
}

static bool find_range(const struct canvas *canvas, struct panel *panel)
{
	panel->low = INFINITY;
	panel->high = -INFINITY;
	for (size_t row = 0; row < panel->count; row++) {
		for (size_t i = 0; i < canvas->results->options->rival_count; i++) {
			const struct cell *cell = &panel->rows[row].cells[i];

			if (!has_value(cell))
				continue;
			panel->low = fmin(panel->low, floor(log10(cell->median)));
			panel->high = fmax(panel->high, floor(log10(cell->median)) + 1);
		}
	}
	return panel->low < panel->high;
}

static void draw_axes(struct canvas *canvas, const struct panel *panel)
{
	double free_from = 0;
	char text[TEXT_SIZE];

	for (int exponent = (int)panel->low; exponent <= (int)panel->high; exponent++) {
		double y = curve_y(canvas, panel, exponent);

		DRAW(canvas, "<path d='M%d %.1fh%d' stroke='#ddd'/>\n", PLOT_LEFT, y, PLOT_WIDTH);
		snprintf(text, sizeof(text), "%g", pow(10, exponent));
		draw_text(canvas, PLOT_LEFT - 8, y + 4, "end", text);
	}
	for (size_t row = 0; row < panel->count; row++) {
		double x = curve_x(panel, row);

		if (x < free_from)
			continue;
		draw_text(canvas, x, canvas->y + CURVE_HEIGHT + LINE, "middle",
			  panel->rows[row].step_text);
		free_from = x + (double)PLOT_WIDTH / (MOST_STEP_LABELS + 3);
	}
}

static void draw_curves(struct canvas *canvas, const struct panel *panel)
{
	draw_axes(canvas, panel);
	for (size_t i = canvas->results->options->rival_count; i--;) {
		DRAW(canvas, "<polyline fill='none' stroke-width='2' stroke='%s' points='",
		     colours[i]);
		for (size_t row = 0; row < panel->count; row++) {
			const struct cell *cell = &panel->rows[row].cells[i];

			if (has_value(cell))
				DRAW(canvas, "%.1f,%.1f ", curve_x(panel, row),
				     curve_y(canvas, panel, log10(cell->median)));
		}
		DRAW(canvas, "'/>\n");
	}
	canvas->y += CURVE_HEIGHT + 1.5 * LINE;
}

static void draw_panel(struct canvas *canvas, struct panel *panel)
{
	const struct figure *figure = panel->rows->figure;

	canvas->y += 1.5 * LINE;
	DRAW(canvas, "<text x='%d' y='%.1f' font-size='13' font-weight='bold'>", MARGIN, canvas->y);
	DRAW(canvas, "%s, %s (%s is better)</text>\n", figure->title, figure->unit,
	     figure->more_is_better ? "higher" : "lower");
	canvas->y += LINE / 2.0;
	if (panel->count > MOST_BAR_ROWS && find_range(canvas, panel))
		draw_curves(canvas, panel);
	else
		for (size_t row = 0; row < panel->count; row++)
			draw_bar_row(canvas, &panel->rows[row]);
}

static void draw_all(struct canvas *canvas)
{
	const struct results *results = canvas->results;
	const struct row *end = results->rows + results->row_count;

	canvas->y = MARGIN;
	for (size_t i = 0; i < results->options->rival_count; i++)
		if (results_show_rival(results, i))
			draw_bar(canvas, MARGIN, BAR, i, results->options->rivals[i].label);
	for (struct panel panel = { .rows = results->rows }; panel.rows < end;
	     panel.rows += panel.count) {
		panel.count = 1;
		while (panel.rows + panel.count < end &&
		       panel.rows[panel.count].figure == panel.rows->figure)
			panel.count++;
		draw_panel(canvas, &panel);
	}
}

void results_print_svg(const struct results *results, FILE *file)
{
	struct canvas canvas = { .results = results };

	draw_all(&canvas);
	fprintf(file,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%.0f' "
		"font-family='sans-serif' font-size='11'>\n"
		"<rect width='100%%' height='100%%' fill='white'/>\n",
		WIDTH, canvas.y + MARGIN);
	canvas.file = file;
	draw_all(&canvas);
	fputs("</svg>\n", file);
}

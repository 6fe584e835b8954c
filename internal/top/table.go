package top

import "slices"

// unlimited is the width of output that is not a terminal.
const unlimited = 1 << 20

// need says which columns go first when the terminal is narrow.
type need int

const (
	// extra columns are shown only if no other has to shrink for them.
	extra need = iota
	low
	middling
	high
	always
)

type column[Row any] struct {
	title string
	need  need
	// least keeps a column of numbers from changing its width with each scrape, and says how far one that shrinks may do so.
	least          int
	right, shrinks bool
	// cell is given the column's width, or unlimited to tell how much it would like.
	cell func(row Row, width int) span

	width, wanted int
}

func number[Row any](title string, need need, least int, cell func(Row) span) column[Row] {
	return column[Row]{title: title, need: need, least: least, right: true, cell: func(row Row, _ int) span { return cell(row) }}
}

func words[Row any](title string, need need, least int, cell func(Row) span) column[Row] {
	return column[Row]{title: title, need: need, least: least, shrinks: true, cell: func(row Row, width int) span {
		return cell(row).shortened(width)
	}}
}

// table is columns that have been fitted to some rows and a width.
type table[Row any] struct {
	columns []column[Row]
	gap     int
}

func newTable[Row any](columns []column[Row], rows []Row, width int) table[Row] {
	for i := range columns {
		c := &columns[i]
		c.wanted = len(c.title)
		for _, row := range rows {
			c.wanted = max(c.wanted, line{c.cell(row, unlimited)}.width())
		}
		if c.shrinks {
			c.width = min(c.wanted, c.least)
		} else {
			c.wanted = max(c.wanted, c.least)
			c.width = c.wanted
		}
	}
	t := table[Row]{columns: columns, gap: 2}
	t.dropToFit(extra, wantedWidth, width)
	if t.total(wantedWidth) > width {
		t.gap = 1
	}
	for need := low; need < always; need++ {
		t.dropToFit(need, givenWidth, width)
	}
	for i := range t.columns {
		c := &t.columns[i]
		c.width += min(c.wanted-c.width, max(width-t.total(givenWidth), 0))
	}
	return t
}

func wantedWidth[Row any](c column[Row]) int { return c.wanted }

func givenWidth[Row any](c column[Row]) int { return c.width }

func (t *table[Row]) total(widthOf func(column[Row]) int) int {
	total := t.gap * (len(t.columns) - 1)
	for _, c := range t.columns {
		total += widthOf(c)
	}
	return total
}

// dropToFit drops columns of one need, from the right, for as long as the table is too wide.
func (t *table[Row]) dropToFit(n need, widthOf func(column[Row]) int, width int) {
	for i := len(t.columns) - 1; i >= 0 && t.total(widthOf) > width; i-- {
		if t.columns[i].need == n {
			t.columns = slices.Delete(t.columns, i, i+1)
		}
	}
}

func (t *table[Row]) line(lead span, cell func(column[Row]) span) line {
	l := line{lead}
	for i, c := range t.columns {
		content := line{cell(c)}.cut(c.width)
		before, after := 0, c.width-content.width()
		if c.right {
			before, after = after, before
		}
		if i < len(t.columns)-1 {
			after += t.gap
		}
		l = append(append(append(l, spaces(before)), content...), spaces(after))
	}
	return l
}

// margin is the room at the left of a table, for the mark of the selected row.
const margin = 2

func (t *table[Row]) header() line {
	return t.line(spaces(margin), func(c column[Row]) span { return quiet.text(c.title) })
}

func (t *table[Row]) row(lead span, row Row) line {
	return t.line(lead, func(c column[Row]) span { return c.cell(row, c.width) })
}

// tabulate draws a whole table.
func tabulate[Row any](columns []column[Row], rows []Row, width int) []line {
	t := newTable(columns, rows, width-margin)
	lines := []line{t.header()}
	for _, row := range rows {
		lines = append(lines, t.row(spaces(margin), row))
	}
	return lines
}

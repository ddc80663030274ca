package search

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Filter narrows a search. Package store documents its fields.
type Filter struct {
	SessionID, Role, Source, Model, Tag, Folder string
	State                                       chat.State
	After, Before                               float64
	// Archived is "exclude" or "only". Any other value takes both kinds of session.
	Archived string
}

// Search is a request for one page of matches.
type Search struct {
	Filter
	query  fulltext.Query
	byTime bool
	at     bookmark
}

// A prefix costs as much as all the words that start with it.
const (
	maxPrefixes      = 12
	maxShortPrefixes = 2 // of one or two letters
)

// New checks the query and the cursor of a search, which is in the order of relevance unless byTime is set.
func New(query fulltext.Query, filter Filter, byTime bool, cursor string) (Search, error) {
	prefixes, short := 0, 0
	for _, p := range append(slices.Clip(query.Phrases()), query.Excluded()...) {
		if p.Prefix {
			if prefixes++; utf8.RuneCountInString(p.Tokens[len(p.Tokens)-1]) < 3 {
				short++
			}
		}
	}
	if prefixes > maxPrefixes || short > maxShortPrefixes {
		return Search{}, chat.ErrInvalid.With("a query may have %d prefixes, of which %d may be shorter than three letters", maxPrefixes, maxShortPrefixes)
	}
	at, err := parseBookmark(cursor, byTime, len(query.Phrases()))
	return Search{filter, query, byTime, at}, err
}

// Page is the result of a search.
type Page struct {
	// Matches has a message's seq, or the negated key of a session whose title matches.
	Matches []int64
	// Query finds what matched in each.
	Query fulltext.Query
	// Next is the cursor of the next page, or "".
	Next string
}

// Find returns a page of the matches up to a position. lags is what [Index.Lags] says.
func (x *Index) Find(s Search, limit int, position int64, lags bool) Page {
	f := x.newFinder(s.Filter, position, lags)
	f.query, f.limit = s.query, limit
	all := f.byRelevance(s.at)
	if s.byTime {
		all = f.byTime(s.at.last)
	}
	var page Page
	var last bookmark
	for at := range all {
		if len(page.Matches) == limit {
			page.Next = last.cursor(s.byTime, len(s.query.Phrases()))
			break
		}
		page.Matches, last = append(page.Matches, at.last.id), at
	}
	page.Query = s.query
	if f.wider != nil {
		page.Query = *f.wider
	}
	return page
}

// finder is one search in progress.
type finder struct {
	*Index
	Filter
	query fulltext.Query
	// wider is the query with its words' other forms, once that has been needed.
	wider *fulltext.Query
	limit int
	span  span
	// messages is nil if the index is outdated.
	messages *lookup
	// indexed is the newest seq that the index can find. scan says that it lacks some rows, which are read instead.
	indexed int64
	scan    bool
}

// The conditions on a message m in a session s. [finder.args] gives their parameters.
const (
	sessionFilters = ` s.deleted_at IS NULL AND (?2 = '' OR s.id = ?2) AND (?3 = '' OR s.source = ?3)
		AND (?4 = '' OR ?4 IN (SELECT value FROM json_each(s.tags))) AND (?5 = '' OR s.folder = ?5)
		AND (?6 = '' OR s.model = ?6) AND ?7 != iif(s.archived, 'exclude', 'only')`
	messageFilters = sessionFilters + ` AND m.timestamp >= ?8 AND m.timestamp < ?9 AND (?10 = '' OR m.role = ?10) AND (?11 = 0 OR m.state = ?11)`
	withSession    = ` CROSS JOIN sessions s ON s.key = m.session WHERE`
	// listedMessages has those that pass, of the JSON list of seqs in ?1.
	listedMessages = ` FROM json_each(?1) j CROSS JOIN messages m ON m.seq = j.value` + withSession + messageFilters
)

// args returns a first parameter, those of the filters, and then more.
func (f *finder) args(first any, more ...any) []any {
	after, before := f.times()
	return append([]any{first, f.SessionID, f.Source, f.Tag, f.Folder, f.Model, f.Archived, after, before, f.Role, chat.StateNumber(f.State)}, more...)
}

func (f Filter) times() (after, before float64) {
	return cmp.Or(f.After, -math.MaxFloat64), cmp.Or(f.Before, math.MaxFloat64)
}

// newFinder works out where the messages that pass a narrow filter are, so that few matches need be looked up.
func (x *Index) newFinder(filter Filter, position int64, lags bool) *finder {
	f := &finder{Index: x, Filter: filter, span: span{through: position}, indexed: x.Through, scan: lags}
	if x.outdated() {
		f.indexed = 0
		return f
	}
	f.messages = x.newLookup(messageGroup)
	seqsOf := func(index string) string {
		return `SELECT group_concat(seq) FROM (SELECT m.seq FROM sessions s ` + index + ` CROSS JOIN messages m ON m.session = s.key
			WHERE s.deleted_at IS NULL AND `
	}
	var seqs []int64
	switch notLive, onlyArchived := f.State != "" && f.State != chat.Live, f.Archived == "only"; {
	case f.SessionID != "":
		seqs = x.numbers([]int64{}, seqsOf("")+`s.id = ? LIMIT +?)`, f.SessionID, limits.NarrowFilter)
	case f.Tag != "" || f.Folder != "":
		seqs = x.numbers([]int64{}, `
			SELECT group_concat(seq) FROM (SELECT m.seq FROM labelled l CROSS JOIN messages m ON m.session = l.session WHERE l.label = ? LIMIT +?)`,
			cmp.Or(chat.TagLabel(f.Tag), chat.FolderLabel(f.Folder)), limits.NarrowFilter)
	case f.Source != "" || f.Model != "" || onlyArchived || notLive:
		// Reading the table is faster than reading it through an index, unless it is mostly trash.
		index := `NOT INDEXED`
		if x.tx.Int(`SELECT sum(iif(shelf = 2, n, -n)) FROM totals`) > 0 {
			index = `INDEXED BY sessions_listed`
		}
		seqs = x.numbers([]int64{}, seqsOf(index)+`(?1 = '' OR s.source = ?1) AND (NOT ?2 OR s.stored_count > s.live_count)
			AND (?3 = '' OR s.model = ?3) AND s.archived >= ?4 LIMIT +?5)`,
			f.Source, notLive, f.Model, onlyArchived, limits.NarrowFilter)
	}
	if seqs != nil && len(seqs) < limits.NarrowFilter {
		slices.Sort(seqs)
		f.span.seqs = seqs
		f.span = f.span.within(seqs, 0)
	}
	if after, before := f.times(); f.After != 0 || f.Before != 0 {
		blocks := x.numbers(nil, `SELECT group_concat(block) FROM search_times WHERE newest >= ? AND oldest < ?`, after, before)
		slices.Sort(blocks)
		f.span.blocks = blocks
		f.span = f.span.within(blocks, blockBits)
	}
	return f
}

// within narrows a span to the range of some seqs, or of some blocks of so many bits.
func (in span) within(list []int64, bits int) span {
	if len(list) == 0 {
		in.through = 0
	} else {
		in.from, in.through = max(in.from, slices.Min(list)<<bits), min(in.through, (slices.Max(list)+1)<<bits-1)
	}
	return in
}

// withRole adds the filter by role to a query in FTS5's syntax.
func (f *finder) withRole(match string) string {
	if f.Role == "" {
		return match
	}
	return `(` + match + `) AND "` + roleLabel(f.Role) + `"`
}

// withForms returns the query with its words' other forms, and whether it has any.
func (f *finder) withForms() (fulltext.Query, bool) {
	wider, widened := f.query.WithForms()
	f.wider = &wider
	return wider, widened
}

// candidate is a match that has not been read yet.
type candidate struct {
	id   int64   // a message's seq, or the negated key of a session whose title matches
	rank float64 // higher is earlier
}

func compareCandidates(a, b candidate) int {
	if a.rank > b.rank || a.rank == b.rank && a.id > b.id {
		return -1
	} else if a == b {
		return 0
	}
	return 1
}

func (f *finder) candidates(sql string, args ...any) (found []candidate) {
	f.tx.Query(sql, func(r sqlite.Row) { found = append(found, candidate{r.Int(0), r.Float(1)}) }, args...)
	return found
}

// candidatesAmong runs a query on the keys of some rowids, which it gets as a JSON list in ?1.
func (f *finder) candidatesAmong(rowids []int64, sql string, more ...any) (found []candidate) {
	for some := range slices.Chunk(rowids, limits.Postings) {
		keys := make([]int64, len(some))
		for i, rowid := range some {
			keys[i] = rowid >> sizeBits
		}
		found = append(found, f.candidates(sql, f.args(sqltx.Numbers(keys), more...)...)...)
	}
	return found
}

// titles returns the sessions whose title matches, ranked by when they were last active.
func (f *finder) titles(q fulltext.Query) []candidate {
	var rowids []int64
	switch {
	case f.Role != "" || f.State != "":
	case f.outdated():
		for _, title := range f.readTitles(1, lastKey) {
			if q.Matches(fulltext.One(title.text)) {
				rowids = append(rowids, title.key<<sizeBits)
			}
		}
	default:
		rowids = f.newLookup(titleGroup).rowids(q.Match(), span{through: lastKey})
	}
	return f.candidatesAmong(rowids, `
		SELECT -s.key, s.last_active FROM json_each(?1) j CROSS JOIN sessions s ON s.key = j.value
		WHERE`+sessionFilters+` AND s.last_active >= ?8 AND s.last_active < ?9 AND ?10 = '' AND ?11 = 0`)
}

// longMatches returns the rowids of the long messages that match. Each phrase may be in another of a message's pieces.
func (f *finder) longMatches(q fulltext.Query, through int64) (rowids []int64) {
	for _, p := range f.partsOf(longGroup) {
		has := func(phrase fulltext.Phrase) bool {
			return f.tx.Int(`SELECT EXISTS (SELECT 1 FROM `+p.table+`(?))`, phrase.Match()) != 0
		}
		if p.documents > 0 && p.first <= through && q.IsMetBy(func(some []fulltext.Phrase) bool { return slices.ContainsFunc(some, has) }) {
			rowids = append(rowids, p.first<<sizeBits)
		}
	}
	return rowids
}

// unranked returns the matches among the very long rows, and those that the index lacks, ranked by their time.
// It also returns the rows that the index has an older text of.
func (f *finder) unranked(q fulltext.Query, through int64) (found []candidate, outdated []int64) {
	if f.indexed > 0 {
		found = f.candidatesAmong(f.longMatches(q, through), `SELECT m.seq, m.timestamp`+listedMessages)
	}
	if !f.scan {
		return found, nil
	}
	for _, c := range f.candidates(`
		SELECT m.seq, m.timestamp FROM messages m`+withSession+`
			(m.seq > ?1 OR m.seq IN (SELECT message FROM drafts)) AND +m.seq <= ?12 AND`+messageFilters, f.args(f.indexed, through)...) {
		if c.id <= f.indexed {
			found, outdated = slices.DeleteFunc(found, func(known candidate) bool { return known.id == c.id }), append(outdated, c.id)
		}
		if q.Matches(textsOf(f.source.CurrentBody(c.id))) {
			found = append(found, c)
		}
	}
	return found, outdated
}

// inOrder yields the candidates that come after one.
func inOrder(all []candidate, after candidate) iter.Seq[candidate] {
	all = slices.DeleteFunc(all, func(c candidate) bool { return compareCandidates(c, after) <= 0 })
	slices.SortFunc(all, compareCandidates)
	return slices.Values(all)
}

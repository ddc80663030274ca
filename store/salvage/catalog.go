package salvage

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/sqlitefile"
	"github.com/chatkeep/chatkeep/store"
)

type row = sqlitefile.Values

// A table is where each row of a tree is, sorted by two numbers. It takes the place of the file's own
// indexes, so that a lost page of one of those costs nothing.
type table struct {
	*sqlitefile.Tree
	entries []entry
}

type entry struct {
	key, rank int64
	at        sqlitefile.Place
}

// newTable reads each row as far as a column. keyOf says where the row goes, or false to leave it out.
func newTable(tree *sqlitefile.Tree, through string, keyOf func(row) (key, rank int64, ok bool)) table {
	t := table{Tree: tree}
	for r := range tree.Rows(through) {
		if key, rank, ok := keyOf(r); ok {
			t.entries = append(t.entries, entry{key, rank, r.At})
		}
	}
	slices.SortStableFunc(t.entries, compareEntries)
	return t
}

func compareEntries(a, b entry) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.rank, b.rank))
}

// by sorts a table by one or two of its columns, the second of which must come later in a row.
func by(tree *sqlitefile.Tree, key, rank string) table {
	return newTable(tree, cmp.Or(rank, key), func(r row) (int64, int64, bool) { return r.Int(key), r.Int(rank), true })
}

var seed = maphash.MakeSeed()

// hashOf makes a key of a text. Whoever looks one up compares the text too.
func hashOf(text string) int64 { return int64(maphash.String(seed, text)) }

func byText(tree *sqlitefile.Tree, column string) table {
	return newTable(tree, column, func(r row) (int64, int64, bool) { return hashOf(r.Text(column)), 0, true })
}

func (t table) find(key int64) []entry {
	from, _ := slices.BinarySearchFunc(t.entries, key, func(e entry, key int64) int { return cmp.Compare(e.key, key) })
	to := from
	for to < len(t.entries) && t.entries[to].key == key {
		to++
	}
	return t.entries[from:to]
}

// rows reads those with a key, in order.
func (t table) rows(key int64) (rows []row) {
	for _, e := range t.find(key) {
		if r := t.Row(e.at, ""); r.Found() {
			rows = append(rows, r)
		}
	}
	return rows
}

func (t table) first(key int64, through string) row {
	if found := t.find(key); len(found) > 0 {
		return t.Row(found[0].at, through)
	}
	return row{}
}

// catalog is where everything in the file is.
type catalog struct {
	// state is the row of the table chatkeep.
	state      row
	logDamaged bool

	sessions, details, purging, messages, compactions table // by the session's key
	revisions, patches                                table // by the message's seq
	chunks, redactions                                table // by hashOf the chunk's hash, and of the home
	// These are entries of indexes, by the session's key. messageIDs has only those whose row is lost.
	sessionIDs, trashed, messageIDs table
	// drafts has each draft's newest patches.
	drafts table

	// withheld counts the messages that may have been purged.
	withheld int
	// hasDrafts says that a message has turned out to be an open draft.
	hasDrafts bool
}

func newCatalog(damagedFile *sqlitefile.Damaged) *catalog {
	tree := map[string]*sqlitefile.Tree{}
	for _, t := range damagedFile.Trees(layouts...) {
		tree[t.Name] = t
	}
	c := &catalog{
		logDamaged:  damagedFile.LogDamaged,
		sessions:    by(tree["sessions"], "key", ""),
		details:     by(tree["details"], "session", ""),
		purging:     by(tree["purging"], "session", ""),
		compactions: by(tree["compactions"], "session", ""),
		revisions:   by(tree["revisions"], "message", "revision"),
		drafts:      by(tree["drafts"], "message", ""),
		chunks:      byText(tree["chunks"], "hash"),
		redactions:  byText(tree["redactions"], "home"),
		sessionIDs:  by(tree["sqlite_autoindex_sessions_1"], "key", ""),
		trashed:     by(tree["sessions_trashed"], "key", ""),
	}
	for c.state = range tree["chatkeep"].Rows("") {
		break
	}
	c.patches = newTable(tree["draft_patches"], "part", func(r row) (int64, int64, bool) {
		return r.Int("message"), r.Int("progress")<<16 + r.Int("part"), true
	})
	c.messages = newTable(tree["messages"], "session", func(r row) (int64, int64, bool) { return r.Int("session"), r.Int("seq"), true })
	c.messageIDs = newTable(tree["sqlite_autoindex_messages_1"], "", func(r row) (int64, int64, bool) {
		e := entry{key: r.Int("session"), rank: r.Int("seq")}
		_, found := slices.BinarySearchFunc(c.messages.entries, e, compareEntries)
		return e.key, e.rank, !found
	})
	return c
}

// sessionName is a session's key in the file, and its id in the backup.
type sessionName struct {
	key int64
	id  string
}

// identify returns every session that something is left of, in the order of an export.
func (c *catalog) identify() (names []sessionName) {
	keys := map[int64]bool{}
	for _, t := range []table{c.sessions, c.sessionIDs, c.details, c.messages} {
		for _, e := range t.entries {
			keys[e.key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if len(c.purging.find(key)) > 0 {
			continue
		}
		id := c.sessions.first(key, "id").Text("id")
		if store.CheckSessionID(id) != nil {
			id = c.sessionIDs.first(key, "").Text("id")
		}
		if store.CheckSessionID(id) != nil {
			if c.mayHidePurges() {
				c.withheld += len(c.messages.find(key))
				continue
			}
			// The stamp keeps the stand-ins of two stores apart.
			id = fmt.Sprintf("salvaged-%d-%d", key, c.messages.first(key, "stamp").Int("stamp"))
		}
		names = append(names, sessionName{key, strings.Clone(id)})
	}
	slices.SortStableFunc(names, func(a, b sessionName) int { return cmp.Compare(a.id, b.id) })
	return names
}

// mayHidePurges reports whether rows without a session may be those of a purge that was cut short. Such a purge
// has taken the session from its table and its index, listed it in purging, and raised erasing.
func (c *catalog) mayHidePurges() bool {
	allListed := c.purging.Whole && !c.logDamaged
	nonePending := c.state.Has("erasing") && c.state.Int("erasing") == 0
	return !allListed && !nonePending
}

// losses returns those of the file. Each session works out its own.
func (c *catalog) losses() (losses []Loss) {
	if c.logDamaged {
		losses = append(losses, Loss{Detail: "the log (the -wal file) is damaged, so some of the last writes are lost"})
	}
	lostFrom := func(t table, rows string) {
		if len(t.Lost) > 0 {
			losses = append(losses, Loss{Detail: fmt.Sprintf("%s cannot be read, so any %s there are lost", listPages(t.Lost), rows)})
		} else if !t.Whole {
			losses = append(losses, Loss{Detail: fmt.Sprintf("too little is left of the file's structure to tell whether all %s were found", rows)})
		}
	}
	// In the other tables, every row that is lost is missed by a row that is not.
	lostFrom(c.sessions, "sessions")
	lostFrom(c.messages, "messages")
	lostFrom(c.compactions, "compactions")
	lostFrom(c.redactions, "records of redactions")
	if c.hasDrafts {
		lostFrom(c.patches, "pieces of unfinished replies")
		lostFrom(c.drafts, "ends of unfinished replies")
	}
	if c.withheld > 0 {
		losses = append(losses, Loss{Detail: "the backup leaves out " + count(c.withheld, "message") + " of lost sessions, as the file no longer says whether those were purged"})
	}
	return losses
}

func listPages(pages []uint32) string {
	const shown = 10
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(pages[:min(len(pages), shown)]), "[]"), " ", ", ")
	switch {
	case len(pages) == 1:
		return "page " + list
	case len(pages) > shown:
		return fmt.Sprintf("pages %s and %d more", list, len(pages)-shown)
	}
	return "pages " + list
}

//go:build wasip1

package host

import (
	"errors"
	"time"

	"github.com/chatkeep/chatkeep/internal/lent"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// OpenShared connects to a database file that other processes may have open, as Node's is. The host lends
// the files too, for the two things that SQL cannot do: keeping the reserve, and scrubbing pages.
func OpenShared() (sqlite.Conn, error) {
	c := &shared{}
	room := sqlite.BallastRoom{Ballast: lent.Reserve, DatabaseSize: lent.Database.Size}
	var err error
	c.repay, err = sqlite.OpenWithLoan(lent.Reserve, func() (err error) {
		if err = c.run(waitBriefly, sqlite.FlushDrive); err == nil {
			c.File, err = sqlite.NewFile(c, false, room)
		}
		return err
	})
	if err == nil {
		err = c.run(sqlite.LimitPages)
	}
	if err != nil {
		_ = c.Close() // the first failure is the one that matters
		return nil, err
	}
	return c, nil
}

type shared struct {
	*sqlite.File
	repay func()
	// marked says that the file is known to have the mark of [sqlite.File.MarkUnscrubbed].
	marked     bool
	logPending bool
}

// SQLite's own wait for a lock looks less and less often, so a busy process could keep another out for
// seconds. Query therefore waits briefly, again and again. Only emptying the log takes one long wait, since
// it must keep new writers out while the readers finish.
const (
	waitBriefly = `PRAGMA busy_timeout = 1`
	waitLong    = `PRAGMA busy_timeout = 30000`
)

func (c *shared) Query(sql string, args []any, each func(sqlite.Row)) error {
	if sql == sqlite.EmptyLog {
		return errors.Join(c.run(waitLong), query(sql, args, each), c.run(waitBriefly))
	}
	err := query(sql, args, each)
	if errors.Is(err, sqlite.ErrBusy) {
		for start := time.Now(); errors.Is(err, sqlite.ErrBusy) && time.Since(start) < sqlite.BusyTimeout; {
			err = query(sql, args, each)
		}
	}
	return err
}

func (c *shared) run(statements ...string) error {
	for _, sql := range statements {
		if err := c.Query(sql, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// Reserve ends every transaction that has written.
func (c *shared) Reserve(share float64) error {
	c.logPending = true
	if !c.marked {
		if err := c.MarkUnscrubbed(); err != nil {
			return err
		}
	}
	return c.File.Reserve(share)
}

func (c *shared) Reclaim() error {
	if err := c.File.Reclaim(); err != nil {
		return err
	}
	return c.Scrub(lent.Database, lent.Log.Size)
}

func (c *shared) Rebuild() error { return c.RebuildOnDisk() }

func (c *shared) LogPending() bool { return c.logPending }

// Checkpoint marks the file first, since it also copies the pages that other processes have written.
func (c *shared) Checkpoint() error {
	if !c.marked {
		// A file that cannot be written now gets the mark with its next write.
		marked, err := c.Unscrubbed()
		c.marked = marked || err == nil && c.Transact(true, c.MarkUnscrubbed) == nil
	}
	all, err := c.CopyLog()
	c.logPending = !all
	return err
}

func (c *shared) Close() error {
	if c.logPending {
		_, _ = c.CopyLog() // SQLite does so only for the last connection; what fails here is safe in the log
	}
	defer c.repay()
	return lent.Disconnect()
}

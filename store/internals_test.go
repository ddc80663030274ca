package store

import "testing"

// AddMigration makes this release one format newer for the length of a test.
func AddMigration(t *testing.T, statements ...string) {
	released := migrations
	t.Cleanup(func() { migrations = released })
	migrations = append(released[:len(released):len(released)], func(tx *tx) {
		for _, sql := range statements {
			tx.exec(sql)
		}
	})
}

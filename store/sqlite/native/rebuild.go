package native

// Rebuild implements [sqlite.Rebuilder].
func (c *conn) Rebuild() error { return c.RebuildOnDisk() }

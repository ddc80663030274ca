package store

// Guard protects a write to a transcript against a stale or careless caller.
type Guard struct {
	// ExpectedVersion, if set, must be the session's Version, or the write fails with [ErrStale].
	ExpectedVersion string
	// ConfirmEmpty allows a rewind or replace that leaves nothing live.
	ConfirmEmpty bool
}

func (g Guard) check(s *session) error {
	if g.ExpectedVersion != "" && g.ExpectedVersion != s.Version {
		return ErrStale.With("the transcript of session %q has changed since version %.40q; read it again, then retry", s.ID, g.ExpectedVersion)
	}
	return nil
}

// require is check for a write that is unsafe without a version.
func (g Guard) require(s *session, what string) error {
	if g.ExpectedVersion == "" {
		return ErrInvalid.With("%s needs expected_version: the session's version when you last read it", what)
	}
	return g.check(s)
}

func (g Guard) allowEmpty() error {
	if !g.ConfirmEmpty {
		return ErrNeedsConfirmation.With("this would leave nothing live; send confirm_empty_truncate: true to go on (the turns stay stored)")
	}
	return nil
}

package store

import "slices"

// recognise gives each input without an id that of the row which it repeats, so that it grows into
// a version of that row, and a redaction of either reaches both. It looks among the rows that are
// leaving the transcript, and the redacted ones that are not staying in it. Each is taken once.
func (e *edit) recognise(inputs []input, leaving, staying []*node) []input {
	if !slices.ContainsFunc(inputs, func(in input) bool { return in.id == "" }) {
		return inputs
	}
	inputs = slices.Clone(inputs)
	taken := map[string]bool{gapID: true}
	for _, n := range staying {
		taken[n.base()] = true
	}
	for _, in := range inputs {
		if n := e.byID[in.id]; n != nil {
			taken[n.base()] = true
		}
	}
	for _, n := range e.nodes {
		if !n.redacted || taken[n.base()] {
			continue
		}
		taken[n.base()] = true
		r := e.redaction(n.homeIn(e.session), n.base())
		if i := slices.IndexFunc(inputs, func(in input) bool { return in.id == "" && in.role == n.role && r.erased(in.body) }); i >= 0 {
			inputs[i].id = n.id
		}
	}
	byText := map[string][]*node{}
	for _, n := range leaving {
		if !taken[n.base()] {
			key := n.role + digest("", e.currentBody(&n.row))
			byText[key] = append(byText[key], n)
		}
	}
	for i, in := range inputs {
		if in.id != "" {
			continue
		}
		key := in.role + digest("", in.body)
		if rows := byText[key]; len(rows) > 0 {
			if byText[key] = rows[1:]; e.same(e.session, &rows[0].row, in) {
				inputs[i].id = rows[0].id
			}
		}
	}
	return inputs
}

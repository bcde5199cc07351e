package jinja

// A list or a dict never changes, so append and update make a copy and put it wherever the
// template holds the original. Its address tells the original from a value that is only equal to it.

// listAddress is where a list starts, and its length.
type listAddress struct {
	first  *Value
	length int
}

// address is the same for each name of one list or dict. It is nil for any other value.
func address(v Value) any {
	switch v := v.(type) {
	case []Value:
		if cap(v) > 0 {
			return listAddress{&v[:1][0], len(v)}
		}
	case *Dict:
		if v != nil {
			return v
		}
	case Lazy:
		return address(v.filled)
	}
	return nil
}

// copied gives a list or a dict an address of its own. What it holds is shared.
func copied(v Value) Value {
	switch v := v.(type) {
	case []Value:
		return mapped(v, func(item Value) Value { return item })
	case *Dict:
		return v.With(nil)
	}
	return v
}

// made pays for a value that the template spells out, and notes it for passed.
func (s *Session) made(v Value) Value {
	v = s.paid(v)
	if address(v) != nil {
		if s.spelled == nil {
			s.spelled = map[any]bool{}
		}
		s.spelled[address(v)] = true
	}
	return v
}

// passed is a value as Ansible gives it to a call or a filter: a copy of what the template spelled out, and all else itself.
func (s *Session) passed(v Value) Value {
	if !s.spelled[address(v)] {
		return v
	}
	if list, ok := v.([]Value); ok {
		return mapped(list, s.passed)
	}
	d := NewDict()
	for key, value := range asDict(v).All() {
		d.Set(key, s.passed(value))
	}
	return d
}

// rebind puts a changed value in the place of the old one, under every name that the frame sees.
func (f *frame) rebind(old, changed Value) {
	if address(old) == nil {
		return
	}
	s := swap{Session: f.Session, done: map[any]Value{address(old): changed}}
	for ; f != nil; f = f.outer {
		for name, value := range f.read {
			if _, hidden := f.locals[name]; !hidden {
				f.read[name], _ = s.in(value)
				if address(f.read[name]) != address(value) {
					f.define(name, f.read[name])
				}
			}
		}
		for name, value := range f.locals {
			f.locals[name], _ = s.in(value)
		}
	}
	for at, replacement := range s.done {
		if s.spelled[at] {
			delete(s.spelled, at)
			s.spelled[address(replacement)] = true
		}
	}
}

// swap replaces one value inside others.
type swap struct {
	*Session
	// done has what takes the place of each address, so that two names of a container stay one.
	done map[any]Value
	// open has the namespaces that were entered, since one may hold itself.
	open map[namespace]bool
}

func (s *swap) in(v Value) (_ Value, changed bool) {
	if n, ok := v.(namespace); ok {
		s.inNamespace(n)
	}
	at := address(v)
	if at == nil {
		return v, false
	} else if replacement, ok := s.done[at]; ok {
		return replacement, true
	}
	s.charge(1)
	switch old := v.(type) {
	case []Value:
		v, changed = s.inList(old)
	case *Dict:
		if changes := s.changesOf(old); changes != nil {
			v, changed = old.With(changes), true
		}
	case Lazy:
		if changes := s.changesOf(old.filled); changes != nil {
			v, changed = old.with(changes), true
		}
	}
	if changed {
		s.done[at] = v
	}
	return v, changed
}

func (s *swap) inNamespace(n namespace) {
	if s.open[n] {
		return
	} else if s.open == nil {
		s.open = map[namespace]bool{}
	}
	s.open[n] = true
	for key, value := range s.changesOf(n.Dict).All() {
		n.Set(key, value)
	}
}

func (s *swap) inList(list []Value) (_ []Value, changed bool) {
	s.charge(len(list) / 64)
	for i, item := range list {
		if value, differs := s.in(item); differs {
			if !changed {
				list, changed = Listed(copied(list)), true
			}
			list[i] = value
		}
	}
	return list, changed
}

func (s *swap) changesOf(d *Dict) (changes *Dict) {
	s.charge(d.Len() / 64)
	for key, entry := range d.All() {
		if value, differs := s.in(entry); differs {
			changes = changes.With(NewDict(key, value))
		}
	}
	return changes
}

// with returns a copy in which some entries are others.
func (l Lazy) with(changes *Dict) Lazy {
	filled := l.filled.With(changes)
	return Lazy{Keys: l.Keys, filled: filled, Get: func(key Value) (Value, bool) {
		value, ok := filled.Get(key)
		if !ok {
			value, ok = l.Get(key)
			if ok {
				filled.Set(key, value)
			}
		}
		return value, ok
	}}
}

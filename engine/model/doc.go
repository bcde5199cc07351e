// Package model holds the plain types that the core and the driver share: the
// intermediate form (Program), a run's state (State), and what passes between
// them (Event, Effects, Task, Result). It performs no I/O.
//
// These types are stored. A field's tag is its stored name: add fields freely,
// but never reuse or change a tag without raising codec.Version.
//
// It is not promised to other modules: use package engine.
package model

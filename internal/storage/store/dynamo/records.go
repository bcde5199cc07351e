package dynamo

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/stile-workflows/stile/internal/storage/store"
)

func recordsOf(kind string) string { return "r#" + kind }

func rowOf(key store.Key) row { return row{pk: recordsOf(key.Kind), sk: key.Name} }

func (r row) record(kind string) store.Record {
	return store.Record{Key: store.Key{Kind: kind, Name: r.sk}, Version: store.Version(r.write), Data: r.data}
}

func hasVersion(version store.Version) condition {
	switch version {
	case store.Any:
		return condition{}
	case store.Absent:
		return condition{expression: aws.String("attribute_not_exists(pk)")}
	}
	return condition{aws.String("w = :w"), attributes{":w": text(string(version))}}
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Record, error) {
	if err := store.CheckKey(key); err != nil {
		return store.Record{}, err
	}
	r, err := s.get(ctx, rowOf(key))
	if err != nil {
		return store.Record{}, err
	}
	if r.sk == "" {
		return store.Record{}, store.ErrNotFound
	}
	return r.record(key.Kind), nil
}

// Put implements store.Store. If a reply is lost, and another writer replaces
// the record before the SDK tries again, a Put that took effect returns
// ErrConflict. So an update that is made again after a conflict must be idempotent.
func (s *Store) Put(ctx context.Context, record store.Record) (store.Version, error) {
	if err := store.CheckRecord(record); err != nil {
		return store.Absent, err
	}
	next := store.NewVersion()
	r := rowOf(record.Key)
	r.write, r.data = string(next), record.Data
	if err := s.putOnce(ctx, r, hasVersion(record.Version)); err != nil {
		return store.Absent, err
	}
	return next, nil
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, key store.Key, seen store.Version) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	when := hasVersion(seen)
	if when.values != nil {
		*when.expression += " OR attribute_not_exists(pk)"
	}
	_, err := s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName: &s.table, Key: rowOf(key).key(), ConditionExpression: when.expression, ExpressionAttributeValues: when.values,
	})
	return s.explain(err)
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) ([]store.Record, error) {
	if err := store.CheckQuery(query); err != nil {
		return nil, err
	}
	rows := selection{pk: recordsOf(query.Kind), descending: query.Descending, limit: query.Limit}
	if query.Prefix != "" {
		rows.where, rows.bound = "begins_with(sk, :sk)", query.Prefix
	}
	// DynamoDB refuses to start outside the prefix. From there, all its names lie ahead or none do.
	if strings.HasPrefix(query.After, query.Prefix) {
		rows.after = query.After
	} else if query.After != "" && (query.After < query.Prefix) == query.Descending {
		return nil, nil
	}
	return collect(ctx, s, rows, func(r row) (store.Record, error) { return r.record(query.Kind), nil })
}

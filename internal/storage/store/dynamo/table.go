// Package dynamo keeps runs in one DynamoDB table, with the string keys pk and
// sk. It uses no index, transaction or scan, and every read is consistent.
//
//	pk         sk              w            d
//	j#RUN      Seq, sortable   WriteID      Data
//	i#RUN      ID                           Data
//	r#KIND     Name            Version      Data
//
// Names are short because each started KB of a row is billed. The letter that
// starts pk names the row's layout; another layout would take another letter.
package dynamo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/cenkalti/backoff/v5"

	"github.com/stile-workflows/stile/internal/storage/store"
)

// Store is a store.Store in a DynamoDB table. It needs the rights to GetItem,
// PutItem, DeleteItem, Query and BatchWriteItem.
type Store struct {
	client *dynamodb.Client
	table  string
}

var _ store.Store = (*Store)(nil)

// New returns the store in a table that exists.
func New(client *dynamodb.Client, table string) *Store {
	return &Store{client: client, table: table}
}

// Close implements store.Store. There is nothing to release.
func (s *Store) Close() error { return nil }

type attributes = map[string]types.AttributeValue

// row is an entry, an inbox item or a record.
type row struct {
	pk, sk string
	// write tells one write of the row from another.
	write string
	data  []byte
}

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func (r row) key() attributes { return attributes{"pk": text(r.pk), "sk": text(r.sk)} }

func (r row) encode() attributes {
	item := r.key()
	if r.write != "" {
		item["w"] = text(r.write)
	}
	if len(r.data) > 0 {
		item["d"] = &types.AttributeValueMemberB{Value: r.data}
	}
	return item
}

func decode(item attributes) row {
	textOf := func(name string) string {
		if value, ok := item[name].(*types.AttributeValueMemberS); ok {
			return value.Value
		}
		return ""
	}
	r := row{pk: textOf("pk"), sk: textOf("sk"), write: textOf("w")}
	if data, ok := item["d"].(*types.AttributeValueMemberB); ok {
		r.data = data.Value
	}
	return r
}

// condition is an expression and its values. The zero value always holds.
type condition struct {
	expression *string
	values     attributes
}

// get returns the zero row if there is none.
func (s *Store) get(ctx context.Context, r row) (row, error) {
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &s.table, Key: r.key(), ConsistentRead: aws.Bool(true)})
	if err != nil {
		return row{}, s.explain(err)
	}
	return decode(out.Item), nil
}

func (s *Store) put(ctx context.Context, r row, when condition) error {
	_, err := s.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: &s.table, Item: r.encode(), ConditionExpression: when.expression, ExpressionAttributeValues: when.values,
	})
	return s.explain(err)
}

// putOnce is put for a condition that the write itself makes false. When a reply
// is lost the SDK sends the write again, and that conflicts with its first try.
func (s *Store) putOnce(ctx context.Context, r row, when condition) error {
	err := s.put(ctx, r, when)
	if !errors.Is(err, store.ErrConflict) {
		return err
	}
	stored, err := s.get(ctx, r)
	if err == nil && stored.write != r.write {
		return store.ErrConflict
	}
	return err
}

// selection is a part of one partition.
type selection struct {
	pk string
	// where, if set, compares sk with :sk, which is bound.
	where, bound string
	// after, if set, is an sk that satisfies where.
	after      string
	descending bool
	limit      int
}

// pages calls visit with each page of the selected rows.
func (s *Store) pages(ctx context.Context, rows selection, visit func([]row) error) error {
	input := &dynamodb.QueryInput{
		TableName: &s.table, ConsistentRead: aws.Bool(true), ScanIndexForward: aws.Bool(!rows.descending),
		KeyConditionExpression: aws.String("pk = :pk"), ExpressionAttributeValues: attributes{":pk": text(rows.pk)},
	}
	if rows.where != "" {
		*input.KeyConditionExpression += " AND " + rows.where
		input.ExpressionAttributeValues[":sk"] = text(rows.bound)
	}
	if rows.after != "" {
		input.ExclusiveStartKey = row{pk: rows.pk, sk: rows.after}.key()
	}
	for seen := 0; ; {
		if rows.limit > 0 {
			input.Limit = aws.Int32(int32(min(rows.limit-seen, math.MaxInt32)))
		}
		out, err := s.client.Query(ctx, input)
		if err != nil {
			return s.explain(err)
		}
		page := make([]row, len(out.Items))
		for i, item := range out.Items {
			page[i] = decode(item)
		}
		seen += len(page)
		if err := visit(page); err != nil || len(out.LastEvaluatedKey) == 0 || rows.limit > 0 && seen >= rows.limit {
			return err
		}
		input.ExclusiveStartKey = out.LastEvaluatedKey
	}
}

// collect converts all the selected rows.
func collect[T any](ctx context.Context, s *Store, rows selection, convert func(row) (T, error)) ([]T, error) {
	var all []T
	err := s.pages(ctx, rows, func(page []row) error {
		for _, r := range page {
			value, err := convert(r)
			if err != nil {
				return s.explain(err)
			}
			all = append(all, value)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// deleteAll removes rows, which must differ from each other.
func (s *Store) deleteAll(ctx context.Context, rows []row) error {
	const maxBatch = 25
	for chunk := range slices.Chunk(rows, maxBatch) {
		batch := make([]types.WriteRequest, len(chunk))
		for i, r := range chunk {
			batch[i].DeleteRequest = &types.DeleteRequest{Key: r.key()}
		}
		if err := s.writeBatch(ctx, batch); err != nil {
			return s.explain(err)
		}
	}
	return nil
}

// writeBatch sends again what a busy table leaves unprocessed. That ends, since
// a call that processes nothing fails as throttled.
func (s *Store) writeBatch(ctx context.Context, batch []types.WriteRequest) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, MaxInterval: 750 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5}
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		out, err := s.client.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{s.table: batch}})
		if err != nil {
			return none, backoff.Permanent(err)
		}
		batch = out.UnprocessedItems[s.table]
		if len(batch) > 0 {
			return none, errors.New("some are unprocessed")
		}
		return none, nil
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed {
		return store.ErrConflict
	}
	return fmt.Errorf("table %s: %w", s.table, err)
}

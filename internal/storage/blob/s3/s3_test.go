//go:build aws

package s3

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/testkit/blobtest"
	"github.com/stile-workflows/stile/internal/testkit/emulator"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestOnMoto(t *testing.T) {
	cloud := emulator.Start(t)
	testenv.UseAWS(t, cloud.Endpoint)
	// The checksum settings are those that config.LoadDefaultConfig gives.
	client := s3.NewFromConfig(cloud.Config(), func(o *s3.Options) {
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenSupported
	})
	buckets := 0
	open := func(t *testing.T) *Store {
		buckets++
		s := New(client, fmt.Sprint("bucket", buckets))
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &s.bucket})
		must(t, err)
		return s
	}
	blobtest.Run(t, func(t *testing.T) blob.Store { return open(t) })

	t.Run("presigned URLs", func(t *testing.T) {
		testPresigned(t, open(t))
		want := emulator.Call{Caller: emulator.CallerTest, Service: "s3", Action: "GetObject", Status: http.StatusOK,
			Resource: fmt.Sprint("arn:aws:s3:::bucket", buckets, "/", presignedKey)}
		if calls := cloud.Calls(); !slices.Contains(calls, want) {
			t.Errorf("the last call is %+v, want %+v", calls[len(calls)-1], want)
		}
	})
	t.Run("a missing bucket is not a missing blob", func(t *testing.T) {
		if _, err := New(client, "absent").Get(t.Context(), "key"); err == nil || errors.Is(err, blob.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("an object that was not deleted is an error", func(t *testing.T) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `<DeleteResult><Error><Key>a/b</Key><Code>AccessDenied</Code></Error></DeleteResult>`)
		}))
		defer server.Close()
		s := New(s3.NewFromConfig(cloud.Config(), func(o *s3.Options) { o.BaseEndpoint = &server.URL }), "bucket")
		if err := s.delete(t.Context(), []string{"a/b"}); err == nil || !strings.Contains(err.Error(), "AccessDenied") {
			t.Errorf("got %v", err)
		}
	})
}

const presignedKey = "runs/1/a b+é?.txt"

func testPresigned(t *testing.T, s *Store) {
	put, err := s.PresignPut(t.Context(), presignedKey, time.Minute)
	must(t, err)
	get, err := s.PresignGet(t.Context(), presignedKey, time.Minute)
	must(t, err)
	for _, address := range []string{put, get} {
		// moto checks no signature, so see that none depends on what a plain client omits.
		parsed, err := url.Parse(address)
		must(t, err)
		if query := parsed.Query(); query.Get("X-Amz-SignedHeaders") != "host" || query.Get("X-Amz-Expires") != "60" ||
			strings.Contains(strings.ToLower(address), "checksum") {
			t.Errorf("a plain client cannot use %s for a minute", address)
		}
	}
	fetch(t, http.MethodPut, put, "content")
	if got := fetch(t, http.MethodGet, get, ""); got != "content" {
		t.Errorf("read %q", got)
	}
	if _, err := s.PresignGet(t.Context(), presignedKey, 0); err == nil {
		t.Error("signed a URL with no lifetime")
	}
	if _, err := s.PresignPut(t.Context(), "../key", time.Minute); err == nil {
		t.Error("signed a URL for a bad key")
	}
}

func fetch(t *testing.T, method, address, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s %v", method, reply.Status, text, err)
	}
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package model

import (
	"bytes"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

func TestAPayloadIsStoredAmongTheFieldsOfItsStep(t *testing.T) {
	const stored = "\xa3" + "\x68function\x61f" + "\x67payload\x62{}" + "\x6astructured\xf5"
	got, err := cbor.Marshal(Lambda{Function: "f", Payload: Payload{Text: "{}", Structured: true}})
	if err != nil || !bytes.Equal(got, []byte(stored)) {
		t.Errorf("got %q, %v", got, err)
	}
}

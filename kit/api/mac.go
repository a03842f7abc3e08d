package api

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"
)

// How a secret spells the key of a mac.
const (
	SecretText = "text"
	SecretHex  = "hex"
	// SecretWhsec is base64, with or without [WhsecPrefix].
	SecretWhsec = "whsec"
	WhsecPrefix = "whsec_"
)

// MacHashes are the algorithms of a mac, by name.
var MacHashes = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// MacQuery asks whether a signature is the HMAC of the bytes that travel with it.
type MacQuery struct {
	// Secrets are names. A match with any is enough.
	Secrets    []string `json:"secrets"`
	SecretForm string   `json:"secretForm"`
	// Algorithm is a key of [MacHashes].
	Algorithm string `json:"algorithm"`
	// Signatures are the candidates, as raw bytes. One match is enough.
	Signatures [][]byte `json:"signatures"`
}

// MacVerdict is all that the effector says of a signature.
type MacVerdict struct {
	Match bool `json:"match"`
}

// MacKey gives the key that a secret spells, which is never empty. An error quotes none of it.
func MacKey(form, secret string) (key []byte, err error) {
	want := "text"
	switch form {
	case SecretText:
		key = []byte(secret)
	case SecretHex:
		want = "hex digits"
		key, err = hex.DecodeString(secret)
	case SecretWhsec:
		want = WhsecPrefix + " and base64"
		key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, WhsecPrefix), "="))
	default:
		return nil, fmt.Errorf("%q is no form of secret", form)
	}
	if err != nil || len(key) == 0 {
		return nil, errors.New("it must be " + want)
	}
	return key, nil
}

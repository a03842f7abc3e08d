// Package cache connects a service to Redis.
//
// Redis is never the truth. Every use must stay right, and only get slower, when a command fails.
package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"jr2.local/kit/config"
	"jr2.local/kit/service"
)

// timeout is short, since the way round Redis is always quicker than waiting for it.
const timeout = 250 * time.Millisecond

// Redis is a client and the Instance's share of its keys.
type Redis struct {
	// Client is not embedded, since compiling a wrapper for each of its commands takes many seconds.
	Client  *redis.Client
	service *service.Service
}

// Open returns a client that closes with the service. It does not wait for Redis.
func Open(s *service.Service) (*Redis, error) {
	address, err := s.Files().Secret(config.RedisURLFile)
	if err != nil {
		return nil, err
	}
	options, err := redis.ParseURL(address.Reveal())
	if err != nil {
		// The parser's own error would quote the password.
		return nil, errors.New("the Redis URL is unreadable: write it as redis://:password@host:port")
	}
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout, options.PoolTimeout = timeout, timeout, timeout, timeout
	if options.TLSConfig != nil {
		options.TLSConfig.RootCAs, options.DialTimeout = s.Roots(), 4*timeout // The dial includes the handshake.
	}
	options.MaxRetries, options.DialerRetries = -1, 1
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)
	s.OnClose(func() { _ = client.Close() })
	return &Redis{client, s}, nil
}

// Key returns the Instance's key or channel of that name.
func (r *Redis) Key(name string) string { return r.service.Common().RedisPrefix + name }

func init() { redis.SetLogger(debugLog{}) }

// debugLog keeps the client's complaints out of stderr, which holds only JSON lines.
type debugLog struct{}

func (debugLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

package conn

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/bursar/bursar/internal/config"
)

// go-redis would write its own unstructured lines to stderr; what matters in them reaches us as errors.
func init() { redis.SetLogger(quiet{}) }

type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}

const defaultPoolSize = 32

func newClient(s config.Redis) (redis.UniversalClient, error) {
	o := &redis.UniversalOptions{
		Username:                 s.Username,
		Password:                 s.Password,
		PoolSize:                 defaultPoolSize,
		Protocol:                 2,
		DisableIdentity:          true,
		ContextTimeoutEnabled:    true,
		DialTimeout:              replyTimeout,
		DialerRetries:            1,
		ReadTimeout:              replyTimeout,
		WriteTimeout:             replyTimeout,
		PoolTimeout:              patience,
		MaxRedirects:             8,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if s.PoolSize > 0 {
		o.PoolSize = s.PoolSize
	}
	var err error
	if o.TLSConfig, err = loadTLS(s.TLS); err != nil {
		return nil, fmt.Errorf("redis.tls: %w", err)
	}
	switch {
	case len(s.Cluster) > 0:
		o.Addrs = s.Cluster
		cluster := o.Cluster()
		// A dead primary sends no MOVED, so only a reload finds its successor.
		cluster.ClusterStateReloadInterval = time.Second
		return redis.NewClusterClient(cluster), nil
	case s.Sentinel != nil:
		o.Addrs, o.MasterName = s.Sentinel.Addrs, s.Sentinel.Master
		o.SentinelUsername, o.SentinelPassword = s.Sentinel.Username, s.Sentinel.Password
		return redis.NewFailoverClient(o.Failover()), nil
	default:
		return newStandalone(s.URL, o)
	}
}

func newStandalone(url string, o *redis.UniversalOptions) (redis.UniversalClient, error) {
	parsed, err := redis.ParseURL(url)
	if err != nil { // its text may repeat the password
		return nil, errors.New("the Redis URL is not of the form redis://[user:password@]host:port/db")
	}
	single := o.Simple()
	single.Network, single.Addr, single.DB = parsed.Network, parsed.Addr, parsed.DB
	if single.Username == "" {
		single.Username = parsed.Username
	}
	if single.Password == "" {
		single.Password = parsed.Password
	}
	if single.TLSConfig == nil {
		single.TLSConfig = parsed.TLSConfig
	}
	return redis.NewClient(single), nil
}

func loadTLS(s *config.TLS) (*tls.Config, error) {
	if s == nil {
		return nil, nil
	}
	c := &tls.Config{ServerName: s.ServerName, MinVersion: tls.VersionTLS12}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, err
		}
		c.RootCAs = x509.NewCertPool()
		if !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", s.CAFile)
		}
	}
	if s.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, err
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

// startEmbedded runs a Redis inside this process. It has a password because other local users can
// reach its port.
func startEmbedded(s config.Redis) (config.Redis, func(), error) {
	server := miniredis.NewMiniRedis()
	server.ClockTTL(true)
	password := rand.Text()
	server.RequireAuth(password)
	if err := server.StartAddr("127.0.0.1:0"); err != nil {
		return s, nil, fmt.Errorf("starting the embedded Redis: %w", err)
	}
	return config.Redis{URL: "redis://" + server.Addr(), Password: password, PoolSize: s.PoolSize}, server.Close, nil
}

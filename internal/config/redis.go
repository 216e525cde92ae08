package config

import "strings"

func (r *reader) readRedis(s *section) {
	address := func(v value) string { return v.address("") }
	url := s.get("url").overridden("BURSAR_REDIS_URL", "--redis", r.flags.Redis)
	cluster, sentinel, prefix := s.get("cluster"), s.get("sentinel"), s.get("prefix")
	redis := Redis{
		URL:          url.url("redis", "rediss", "unix"),
		Username:     s.get("username").wordOr(""),
		Password:     s.get("password").orVariable("BURSAR_REDIS_PASSWORD").secret(),
		TLS:          readTLS(s.get("tls")),
		Prefix:       prefix.wordOr("bursar:v1:"),
		PoolSize:     s.get("poolSize").count(0, 1),
		WaitReplicas: s.get("waitReplicas").count(0, 0),
	}
	switch {
	case url.origin != "":
		// A flag or a variable replaces whichever way the file chose.
	case url.set() && (cluster.set() || sentinel.set()) || cluster.set() && sentinel.set():
		s.fail("has more than one of url, cluster and sentinel; keep one")
	case cluster.set():
		if redis.Cluster = listOf(cluster, address); len(redis.Cluster) == 0 {
			cluster.fail("is empty; list at least one host:port")
		}
	case sentinel.set():
		redis.Sentinel = readSentinel(sentinel.section())
	case !url.set() && (redis.WaitReplicas > 0 || redis.TLS != nil || redis.Username != "" || redis.Password != ""):
		// Going on with the embedded Redis would quietly forget every budget at exit.
		url.fail("is missing, although Redis has a login, TLS or replicas set; give url (BURSAR_REDIS_URL), cluster or sentinel")
	}
	if strings.ContainsAny(redis.Prefix, "{}*?[]\\ \t\r\n") {
		prefix.reject("has a brace, a space or a glob character, which would upset slots and scans; write one like bursar:v1:")
	}
	r.cfg.Redis = redis
}

func readSentinel(s *section) *Sentinel {
	sentinel := &Sentinel{
		Master:   s.get("master").required("give the name under which the sentinels watch the primary").wordOr(""),
		Addrs:    listOf(s.get("addrs"), func(v value) string { return v.address("") }),
		Username: s.get("username").wordOr(""),
		Password: s.get("password").secret(),
	}
	if len(sentinel.Addrs) == 0 {
		s.get("addrs").fail("is missing; list the host:port of each sentinel")
	}
	return sentinel
}

func readTLS(v value) *TLS {
	if !v.set() || v.is(scalarNode) {
		if v.boolean(false) {
			return &TLS{}
		}
		return nil
	}
	s := v.section()
	tls := &TLS{
		CAFile:     s.get("caFile").wordOr(""),
		CertFile:   s.get("certFile").wordOr(""),
		KeyFile:    s.get("keyFile").wordOr(""),
		ServerName: s.get("serverName").wordOr(""),
	}
	if s.get("certFile").set() != s.get("keyFile").set() {
		s.fail("has only one of certFile and keyFile; give both or neither")
	}
	return tls
}

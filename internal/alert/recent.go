package alert

// generation is the most keys in each half of a recent.
const generation = 1 << 15

// recent is a map that forgets the keys that have gone unused for longest. Forgetting is harmless
// here: it costs one more question to Redis.
type recent[K comparable] struct{ young, old map[K]int }

func (r *recent[K]) get(key K) int {
	n, ok := r.young[key]
	if !ok {
		if n, ok = r.old[key]; ok {
			r.set(key, n)
		}
	}
	return n
}

func (r *recent[K]) set(key K, n int) {
	if r.young == nil || len(r.young) >= generation {
		r.young, r.old = map[K]int{}, r.young
	}
	r.young[key] = n
}

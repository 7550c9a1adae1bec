package datasets

import "hash/maphash"

// An idSet remembers where each id was first seen, in 16 bytes an id. It keeps
// 96 bits of an id's hash, which a billion ids share by chance once in 10^11 runs.
type idSet struct {
	seeds [2]maphash.Seed
	lines map[idKey]uint32
	// repeats counts the copies of each content that has more than one.
	repeats map[idKey]uint32
}

type idKey [3]uint32

func newIDSet() idSet {
	return idSet{[2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[idKey]uint32{}, map[idKey]uint32{}}
}

func (s *idSet) key(id string) idKey {
	first := maphash.String(s.seeds[0], id)
	return idKey{uint32(first), uint32(first >> 32), uint32(maphash.String(s.seeds[1], id))}
}

// claim takes an id for a line, or says which line has it.
func (s *idSet) claim(id string, line int) (first int, taken bool) {
	key := s.key(id)
	if first, taken := s.lines[key]; taken {
		return int(first), true
	}
	s.lines[key] = uint32(line)
	return line, false
}

// claimContent takes the first free id of this content, and returns its number for contentID.
func (s *idSet) claimContent(itemHash string, line int) int {
	if _, taken := s.claim(contentID(itemHash, 1), line); !taken {
		return 1
	}
	key := s.key(itemHash)
	for nth := max(2, int(s.repeats[key])+1); ; nth++ {
		if _, taken := s.claim(contentID(itemHash, nth), line); !taken {
			s.repeats[key] = uint32(nth)
			return nth
		}
	}
}

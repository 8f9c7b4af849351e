package behavior

import (
	"math"
	"slices"
	"strings"
	"time"
)

// Bits of an entity's affordance_mask. CONTAINER is 4 and INTERACTABLE is 8.
const (
	traversable = 1
	occluder    = 2
	threat      = 16
)

const entitiesKey = "spatial.nearby_entities"

// An entity is one item of a list of nearby entities.
type entity map[string]any

func (e entity) distance() float64 {
	if _, ok := e["distance"]; !ok {
		return math.NaN()
	}
	return numberOr(e["distance"], 0)
}

func (e entity) mask() (int64, bool) { return readMask(e["affordance_mask"]) }

func readMask(v any) (int64, bool) {
	n, ok := v.(float64)
	return int64(math.Mod(n, 1<<32)), ok
}

// mentions reports whether v is a string that contains the lower-case word.
func mentions(v any, word string) bool {
	s, _ := v.(string)
	return strings.Contains(strings.ToLower(s), word)
}

// findEntity returns the first entity of list that matches, or nil.
func findEntity(list any, matches func(entity) bool) entity {
	items, _ := list.([]any)
	for _, item := range items {
		if e, ok := item.(map[string]any); ok && matches(e) {
			return e
		}
	}
	return nil
}

// whileFresh returns a check that fails once the time in spatial._expires_at has passed, and otherwise tests holds.
func whileFresh(n *node, holds func() bool) func() outcome {
	expiry := n.slot("spatial._expires_at")
	var parsed uint64 // the revision that expiresMs was read from
	expiresMs := math.Inf(1)
	return func() outcome {
		if parsed != expiry.revision {
			parsed, expiresMs = expiry.revision, readTime(expiry.value)
		}
		return verdict(n.exec.wallClock() <= expiresMs && holds())
	}
}

// readTime converts an RFC 3339 timestamp or epoch milliseconds to epoch milliseconds. Any other value gives +Inf,
// which never expires.
func readTime(v any) float64 {
	switch v := v.(type) {
	case float64:
		return v
	case string:
		if t, err := time.Parse(time.RFC3339, v); err == nil {
			return float64(t.UnixMilli())
		}
	}
	return math.Inf(1)
}

const spatialDoc = " False once `spatial._expires_at` has passed."

var spatialConditions = []*leaf{
	{
		name: "spatial_entity_near", aliases: []string{"SpatialEntityNear"},
		doc: "True when an entity in `spatial.nearby_entities` (else `nearby_entities`) is close enough and fits. " +
			"An entity is `{id, type, distance, status?, affordance_mask?}`." + spatialDoc,
		signature: takes(
			parameter{
				name: "radius", aliases: []string{"max_distance", "distance"}, kind: numberValue, fallback: 10.0, doc: "The greatest distance.",
			},
			parameter{
				name: "entity_type", aliases: []string{"type"}, kind: textValue, falsyIsUnset: true,
				doc: "Text that its `type` must contain, in any case.",
			},
			parameter{name: "required_affordances", aliases: []string{"affordance_mask"}, kind: maskValue, doc: "Bits that its mask must have."},
		),
		test: func(n *node, args arguments) func() outcome {
			slice, telemetry := n.slot(entitiesKey), n.slot("nearby_entities")
			radius, kind := args.number("radius"), strings.ToLower(args.text("entity_type"))
			required := int64(args.number("required_affordances"))
			fits := func(e entity) bool {
				mask, _ := e.mask()
				return e.distance() <= radius && mask&required == required && mentions(e["type"], kind)
			}
			return whileFresh(n, func() bool {
				if truthy(slice.value) {
					return findEntity(slice.value, fits) != nil
				}
				return findEntity(telemetry.value, fits) != nil
			})
		},
	},
	{
		name: "affordance_check", aliases: []string{"AffordanceCheck"},
		doc: "Tests the mask of one entity in `spatial.nearby_entities`, else `spatial.affordance_mask`; false with no mask. " +
			"The bits are TRAVERSABLE 1, OCCLUDER 2, CONTAINER 4, INTERACTABLE 8 and THREAT 16." + spatialDoc,
		signature: takes(
			parameter{name: "target_id", aliases: []string{"target_entity_id"}, kind: anyValue, falsyIsUnset: true, doc: "The entity's `id`."},
			parameter{name: "required_affordances", aliases: []string{"required"}, kind: maskValue, doc: "Bits that must be set."},
			parameter{name: "forbidden_affordances", aliases: []string{"forbidden"}, kind: maskValue, doc: "Bits that must be clear."},
		),
		test: func(n *node, args arguments) func() outcome {
			entities, general := n.slot(entitiesKey), n.slot("spatial.affordance_mask")
			required, forbidden := int64(args.number("required_affordances")), int64(args.number("forbidden_affordances"))
			id := args["target_id"]
			isTarget := func(e entity) bool { return id != nil && strictlyEqual(e["id"], id) }
			return whileFresh(n, func() bool {
				mask, ok := readMask(general.value)
				if target := findEntity(entities.value, isTarget); target != nil {
					mask, ok = target.mask()
				}
				return ok && mask&required == required && mask&forbidden == 0
			})
		},
	},
	{
		name: "threat_in_frustum", aliases: []string{"ThreatInFrustum"},
		doc: "True when `vitals.threat_level` (else `threat_level`) reaches the threshold, or an entity in `spatial.nearby_entities` " +
			"has the THREAT bit or a `status` (else `type`) containing hostile, enemy or threat." + spatialDoc,
		signature: takes(parameter{name: "threshold", kind: numberValue, fallback: 0.5, doc: "The least threat level."}),
		test: func(n *node, args arguments) func() outcome {
			entities, vitals, telemetry := n.slot(entitiesKey), n.slot("vitals.threat_level"), n.slot("threat_level")
			threshold := args.number("threshold")
			return whileFresh(n, func() bool {
				level := numberOr(vitals.value, numberOr(telemetry.value, 0))
				return level >= threshold || findEntity(entities.value, threatens) != nil
			})
		},
	},
	{
		name: "path_clear", aliases: []string{"PathClear"},
		doc: "True unless an entity in `spatial.nearby_entities` is too close " +
			"and has a mask without TRAVERSABLE, or with OCCLUDER or THREAT." + spatialDoc,
		signature: takes(
			parameter{
				name: "clearance_threshold", aliases: []string{"min_clearance"}, kind: numberValue, fallback: 1.5,
				doc: "The distance below which an entity may block.",
			},
		),
		test: func(n *node, args arguments) func() outcome {
			entities, clearance := n.slot(entitiesKey), args.number("clearance_threshold")
			blocks := func(e entity) bool {
				mask, ok := e.mask()
				return ok && e.distance() < clearance && mask&(traversable|occluder|threat) != traversable
			}
			return whileFresh(n, func() bool { return findEntity(entities.value, blocks) == nil })
		},
	},
}

var hostileWords = []string{"hostile", "enemy", "threat"}

func threatens(e entity) bool {
	label := e["status"]
	if !truthy(label) {
		label = e["type"]
	}
	mask, _ := e.mask()
	return mask&threat != 0 || slices.ContainsFunc(hostileWords, func(word string) bool { return mentions(label, word) })
}

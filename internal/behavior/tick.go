package behavior

// Each function here is the step of one node type. A node that returns anything
// but running leaves no descendant running, and the node that decides a result
// makes itself the execution's active node.

func (n *node) tickSequence() outcome {
	for i := n.first(); i < len(n.children); i++ {
		if result := n.children[i].tick(); result != success {
			return n.stopAt(i, result)
		}
	}
	n.cursor, n.exec.active = 0, n
	return success
}

func (n *node) tickSelector() outcome {
	overall := failure
	for i := n.first(); i < len(n.children); i++ {
		switch result := n.children[i].tick(); result {
		case failure:
		case unknown:
			overall = unknown
		default:
			return n.stopAt(i, result)
		}
	}
	n.cursor, n.exec.active = 0, n
	return overall
}

func (n *node) first() int {
	if n.memory {
		return int(n.cursor)
	}
	return 0
}

// stopAt ends the walk at child i, and halts a later child that was running.
func (n *node) stopAt(i int, result outcome) outcome {
	if int(n.cursor) > i {
		n.children[n.cursor].halt()
	}
	n.cursor = 0
	if result == running {
		n.cursor = int32(i)
	}
	return result
}

func (n *node) tickParallel() outcome {
	needed := len(n.children)
	if n.spec.limit > 0 {
		needed = int(n.spec.limit)
	}
	spare, failed := len(n.children)-needed, failure
	count := func(child *node) {
		switch child.last {
		case success:
			needed--
		case unknown:
			failed = unknown
			spare--
		default:
			spare--
		}
	}
	for _, child := range n.children {
		if child.settled = child.settled && n.last == running; child.settled {
			count(child)
		}
	}
	var firstRunning *node
	for _, child := range n.children {
		if child.settled {
			continue
		}
		result := child.tick()
		if result == running {
			if firstRunning == nil {
				firstRunning = n.exec.active
			}
			continue
		}
		child.settled = true
		count(child)
		switch {
		case result == ended, needed == 0:
		case spare < 0:
			result = failed
		default:
			continue
		}
		n.haltChildren()
		return result
	}
	n.exec.active = firstRunning
	return running
}

func (n *node) tickInverter() outcome {
	switch result := n.children[0].tick(); result {
	case success:
		return failure
	case failure:
		return success
	default:
		return result
	}
}

func (n *node) tickGuard() outcome {
	var result outcome
	if n.guard == nil {
		result = n.tickCondition()
	} else if result = n.guard.tick(); result == running {
		if n.guard.halt(); !n.exec.active.awaitsPage() {
			result = failure
		}
	}
	if result != success || len(n.children) == 0 {
		n.haltChildren()
		return result
	}
	return n.children[0].tick()
}

func (n *node) tickTimeout() outcome {
	if n.last != running {
		n.deadline = n.exec.after(n.spec.limit)
	}
	result := n.children[0].tick()
	if result != running || n.exec.elapsed < n.deadline {
		return result
	}
	n.haltChildren()
	n.exec.active = n
	return failure
}

func (n *node) tickRepeater() outcome {
	result := n.children[0].tick()
	return n.round(result, result == success)
}

func (n *node) tickRetry() outcome {
	result := n.children[0].tick()
	return n.round(result, result.failed())
}

// round counts a finished round of a repeater or a retry. It returns running if another round is due, so that the
// round starts on the next tick.
func (n *node) round(result outcome, again bool) outcome {
	if n.last != running {
		n.rounds = 0
	}
	if !again {
		return result
	}
	if n.rounds++; float64(n.rounds) == n.spec.limit {
		return result
	}
	return running
}

func (n *node) tickCooldown() outcome {
	if n.exec.elapsed < n.deadline {
		n.exec.active = n
		return failure
	}
	result := n.children[0].tick()
	if result == success {
		n.deadline = n.exec.after(n.spec.limit)
	}
	return result
}

func (n *node) tickCondition() outcome {
	n.exec.active = n
	return n.test()
}

func (n *node) tickAction() outcome {
	n.exec.active = n
	if n.request.id != 0 {
		if result, waiting := n.await(); waiting {
			return result
		}
	}
	args, err := n.resolve()
	if err != nil {
		n.abandon()
		return n.cannotEvaluate(err)
	}
	if !n.spec.leaf.is(calls) { // a call's last error stays until the next call is answered
		n.problem = nil
	}
	result := n.spec.leaf.act(n, args)
	if result != running {
		n.question = nil
	}
	return result
}

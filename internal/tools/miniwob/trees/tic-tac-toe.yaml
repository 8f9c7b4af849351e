repeater:
  - read: {selector: .ttt-row span, what: "attribute:class", all: true, into: marks}
  # Each free square scores for the lines through it: a win, then a block, then threats, then open lines.
  - set:
      key: square
      value:
        $expr: >-
          let board = map(marks, # == "mark-x" ? 1 : # == "mark-o" ? 4 : 0);
          let lines = [[0,1,2], [3,4,5], [6,7,8], [0,3,6], [1,4,7], [2,5,8], [0,4,8], [2,4,6]];
          let worth = [1, 10, 1000, 0, 0, 0, 0, 0, 100];
          last(sortBy(filter(0..8, board[#] == 0),
            let at = #; sum(filter(lines, at in #), worth[board[#[0]] + board[#[1]] + board[#[2]]])))
  - click: .ttt-row span >> nth=${square}

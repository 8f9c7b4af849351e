steps:
  - read: {selector: "#query .bold", all: true, into: wish}
  - read: {selector: .username, all: true, into: users}
  - set: {key: post, value: {$expr: 'findIndex(users, # == wish[0])'}}
  - selector:
      - guard: wish[1] in ["Reply", "Retweet", "Like"]
        do: {click: ".media >> nth=${post} >> [class=${lower(wish[1])}]"}
      - steps:
          - click: .media >> nth=${post} >> .more
          - click: .media >> nth=${post} >> li >> has-text=${wish[1]}

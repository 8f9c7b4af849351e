id: social-media-all
steps:
  - read: {selector: "#query .bold", all: true, into: wish}
  - read: {selector: .username, all: true, into: users}
  - for_each: 'take(filter(0..len(users) - 1, users[#] == last(wish)), len(wish) == 3 ? int(wish[1]) : len(users))'
    do: {click: ".media >> nth=${item} >> [class=${lower(wish[0])}]"}
  - click: role=button[name="Submit"]

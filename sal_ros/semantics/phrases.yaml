# The English that questions are put in. All other words describe a thing.
determiners: the a an my our your his her their any some this that these those all every each another
  both which many
subjects: i we you he she they someone somebody anyone anybody
# The thing that is asked for follows the last of these.
cues: where find locate show many count need want bring fetch get looking search seen see
# These ask for everything at a place.
listing: what which everything anything something things thing objects object items item stuff list
  inventory many count
fillers: >-
  me us it its them him one ones myself else other others own same such
  am is are was were be been being do does did done have has had having got gotten could would should
  will shall may might must cannot let gonna wanna
  to of for with about as at from into onto off up down out over through towards toward around round
  away back along across on in by near under above
  and or but so if whether because since while than then when how there here whereabouts no not
  anywhere somewhere everywhere nearby overall altogether total number amount pair couple few several
  lot lots exactly roughly approximately
  please pls plz kindly thanks thank sorry excuse pardon hello hi hey dear ok okay oh um well yes good
  just still now currently right again already ever yet last recently lately earlier later ago before
  after today yesterday tonight morning afternoon evening night moment time
  maybe perhaps possibly probably really actually quickly quick also too very only even favourite favorite
  found finding located locating shown showing look looked searching seek seeking spot spotted notice
  noticed detect detected discover discovered identify recognise recognize tell told say know knew
  remember recall forget forgot forgotten think thought wonder wondering guess believe seem seems happen
  happened help mind like love needed wanted wish try trying able check ask point lead guide direct take
  took taken go goes going gone went come drive navigate move walk head give hand pass grab pick put
  place placed set leave left lose lost misplace misplaced mislaid drop dropped keep kept store stored
  hide hid hidden hiding lie lies lying lay laid sit sits sitting stands standing end ended use used
  exist exists present available visible contain contains idea clue chance way location position
  photo image big large tall wide size earth heck hell
# These are things too, but not after a subject, or before one or a determiner.
verbs: can saw watch display stand light
relations:
  "on": [on top of, "on", upon, atop, from]
  in: [inside of, inside, in, within]
  near: [next to, close to, adjacent to, near to, beside, besides, alongside, near, nearby, by, around, at]
  under: [underneath, under, below, beneath]
  above: [above, over]
rooms: room kitchen office bedroom bathroom hall hallway corridor lounge garage workshop lab laboratory
  house home flat apartment building scene map result recording video area view total
colours: red orange yellow green blue purple pink brown black white grey
# Patterns for questions that the map cannot answer, under the reason. A thing's own words read `_`.
refusals:
  The map does not know left, right, front or back: ['\b(left|right) (hand )?(side )?of\b', '\b(on|to|at) (the|my|your|its) (left|right)\b',
    '\b(behind|in front of|between|opposite|across from|(left|right)most)\b']
  The map records no people, reasons or purposes: ['^(\w+ )?(why|who|whose|whom)\b', '\b(me|know) (why|who|whose)\b', '\bwhat .* for$']
  The map knows only what things are, their size, and where and when they were seen: ['\bhow (much|old|heavy|often|long|far|expensive|warm|hot|full)\b',
    '\bhow (to|do|does|can|should)\b(?!.* (find|get|reach)\b)',
    '\b(what|which) (is the )?(colou?r|brand|price|weight|material)\b',
    '^(is|are|was|were) (?!there).* (empty|full|clean|dirty|open|closed|shut|locked|broken|working|hot|cold|charged|on|off)$']
  Things cannot be ranked or left out: ['\b(nearest|closest|farthest|furthest|biggest|largest|smallest|tallest|heaviest|newest|oldest)\b',
    '\b(except|without|other than|apart from)\b', '\b(is|are|but) not (?!there|here|where)', '(_|what|that|which) (is|are)n''t\b']
  "'sal-ros diff' tells what has changed": ['\b(what|anything|something) (has |have |is |was )?(been )?(changed|moved|missing|new|gone|added|different)\b']
